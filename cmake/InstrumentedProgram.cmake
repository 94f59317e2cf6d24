# autoprof_add_program(NAME SOURCE [FLAG...]) builds NAME in the current binary folder as a user
# would: with one command of the newest Clang that the plugin is built for.
function(autoprof_add_program name source)
  if(NOT AUTOPROF_CLANG_MAJORS)
    message(FATAL_ERROR "autoprof: ${name} needs the plugin, but AUTOPROF_CLANG is OFF. "
                        "Name a Clang there, or leave the examples and the benchmark out")
  endif()
  set(majors ${AUTOPROF_CLANG_MAJORS})
  list(SORT majors COMPARE NATURAL)
  list(GET majors -1 major)
  if(source MATCHES "\\.c$")
    set(compiler ${AUTOPROF_CLANG_${major}_BINDIR}/clang)
  else()
    set(compiler ${AUTOPROF_CLANG_${major}_BINDIR}/clang++ -std=c++17)
  endif()
  set(plugin ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libautoprof.so)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(
    OUTPUT ${program}
    COMMAND ${compiler} -O2 -fplugin=${plugin} -Wall -Wextra $<$<BOOL:${AUTOPROF_WERROR}>:-Werror>
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${ARGN} -o ${program} -MD -MF ${program}.d
    DEPENDS ${source} autoprof_plugin ${plugin}
    DEPFILE ${program}.d
    COMMENT "Building ${name} with Clang ${major} and the plugin"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(autoprof_program_${name} ALL DEPENDS ${program})
endfunction()
