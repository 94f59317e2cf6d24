# Finds each Clang that AUTOPROF_CLANG asks for. Sets AUTOPROF_CLANG_MAJORS and, for each major N,
# AUTOPROF_CLANG_<N>_BINDIR and AUTOPROF_CLANG_<N>_INCLUDE_DIR.
#
# Clang's own CMake package can be loaded for one version only, so each compiler is asked instead.

function(autoprof_clang_major compiler result)
  execute_process(COMMAND ${compiler} -dumpversion OUTPUT_VARIABLE version ERROR_QUIET)
  string(REGEX MATCH "^[0-9]+" major "${version}")
  set(${result} "${major}" PARENT_SCOPE)
endfunction()

# An empty `wanted` accepts any version. The result is empty if there is no such compiler.
function(autoprof_find_clang wanted result)
  set(${result} "" PARENT_SCOPE)
  if(wanted STREQUAL "")
    set(names clang++)
    set(packages "clang libclang-dev llvm-dev")
  else()
    set(names clang++-${wanted} /usr/lib/llvm-${wanted}/bin/clang++ clang++)
    # A parent project's own compiler.
    list(PREPEND names ${AUTOPROF_CLANG_${wanted}_COMPILER})
    set(packages "clang-${wanted} libclang-${wanted}-dev llvm-${wanted}-dev")
  endif()
  foreach(name ${names})
    unset(compiler)
    find_program(compiler ${name} NO_CACHE)
    if(compiler)
      autoprof_clang_major(${compiler} major)
      if(major AND (wanted STREQUAL "" OR major STREQUAL wanted))
        set(${result} ${compiler} PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
  if(choice STREQUAL "ALL")
    return()
  endif()
  list(GET names 0 name)
  message(FATAL_ERROR "autoprof: ${name} is not on PATH. On Debian and Ubuntu, install ${packages}. "
                      "Or choose another version with -DAUTOPROF_CLANG=N, or build the runtime "
                      "alone with -DAUTOPROF_CLANG=OFF.")
endfunction()

function(autoprof_add_clang wanted)
  autoprof_find_clang("${wanted}" compiler)
  if(NOT compiler)
    return()
  endif()
  autoprof_clang_major(${compiler} major)
  if(major LESS 14)
    message(FATAL_ERROR "autoprof: ${compiler} is Clang ${major}, and the plugin needs 14 or later. "
                        "Install a newer one and choose it with -DAUTOPROF_CLANG=N.")
  endif()

  # The resource folder is PREFIX/lib/clang/N, even where the command is a wrapper such as ccache.
  execute_process(COMMAND ${compiler} -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(SET prefix NORMALIZE "${resources}/../../../")
  foreach(header clang/Sema/Sema.h llvm/Config/llvm-config.h)
    if(NOT EXISTS ${prefix}include/${header})
      set(problem "autoprof: the development files of Clang ${major} are missing: there is "
                  "no ${prefix}include/${header}. On Debian and Ubuntu, install "
                  "libclang-${major}-dev and llvm-${major}-dev.")
      if(choice STREQUAL "ALL")
        message(STATUS ${problem})
        return()
      endif()
      message(FATAL_ERROR ${problem} " Or build the runtime alone with -DAUTOPROF_CLANG=OFF.")
    endif()
  endforeach()

  set(majors ${AUTOPROF_CLANG_MAJORS} ${major})
  list(REMOVE_DUPLICATES majors)
  set(AUTOPROF_CLANG_MAJORS "${majors}" CACHE INTERNAL "")
  set(AUTOPROF_CLANG_${major}_BINDIR ${prefix}bin CACHE INTERNAL "")
  set(AUTOPROF_CLANG_${major}_INCLUDE_DIR ${prefix}include CACHE INTERNAL "")
  message(STATUS "autoprof: building the plugin for Clang ${major} in ${prefix}bin")
endfunction()

set(AUTOPROF_CLANG_MAJORS "" CACHE INTERNAL "")
string(TOUPPER "${AUTOPROF_CLANG}" choice)
if(choice MATCHES "^(ON)?$")
  autoprof_add_clang("")
elseif(choice STREQUAL "ALL")
  foreach(wanted RANGE 14 22)
    autoprof_add_clang(${wanted})
  endforeach()
  if(NOT AUTOPROF_CLANG_MAJORS)
    message(STATUS "autoprof: not building the plugin, as no Clang from 14 to 22 has its headers here")
  endif()
elseif(NOT choice)
  message(STATUS "autoprof: not building the plugin, since AUTOPROF_CLANG is ${AUTOPROF_CLANG}")
elseif(choice MATCHES "^[0-9;, ]+$")
  string(REGEX MATCHALL "[0-9]+" wanted_majors "${choice}")
  foreach(wanted ${wanted_majors})
    autoprof_add_clang(${wanted})
  endforeach()
else()
  message(FATAL_ERROR "autoprof: AUTOPROF_CLANG is \"${AUTOPROF_CLANG}\". It takes major versions, "
                      "as in \"14;19\", or ALL, or OFF, or nothing for the clang++ on PATH.")
endif()
