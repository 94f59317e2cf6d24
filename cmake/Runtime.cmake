# How the runtime is put together from its sources.

# For the CMakeLists.txt of a source's folder.
function(autoprof_add_source name)
  add_library(autoprof_source_${name} OBJECT ${ARGN})
  target_link_libraries(autoprof_source_${name} PUBLIC autoprof_runtime_base)
endfunction()

# Links a runtime that has the named sources.
function(autoprof_add_runtime target)
  set(runtime ${PROJECT_SOURCE_DIR}/runtime)
  set(declarations "")
  set(names "")
  foreach(source ${ARGN})
    string(APPEND declarations "namespace autoprof::${source} { SourceFactory makeSource; }\n")
    string(APPEND names "${source}::makeSource, ")
  endforeach()
  configure_file(${runtime}/sources/factories.cpp.in ${target}_factories.cpp @ONLY)
  add_library(${target} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${target}_factories.cpp)
  set_target_properties(${target} PROPERTIES AUTOPROF_SOURCES "${ARGN}")

  list(TRANSFORM ARGN PREPEND autoprof_source_ OUTPUT_VARIABLE objects)
  target_link_libraries(${target} PUBLIC autoprof_headers
                                  PRIVATE autoprof_host autoprof_log autoprof_machine ${objects})
  # nodelete: threads, exit handlers and CUPTI all hold pointers into the library.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${runtime}/exports.map LINKER:--gc-sections
    LINKER:-z,nodelete LINKER:-z,now)
  # A sanitizer's functions come from the program.
  if(NOT AUTOPROF_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
  # With a hidden libstdc++ the runtime never calls an operator new that the host has replaced, whose
  # state may not exist yet, or any more, and need not expect other threads.
  # Its pool for exceptions is linked first, so that it is made before the heap is tracked.
  # ThreadSanitizer would not see a hidden copy guard statics, and so would report races.
  if(NOT AUTOPROF_SANITIZE STREQUAL "thread")
    target_link_options(${target} PRIVATE
      -static-libstdc++ LINKER:--undefined=__cxa_allocate_exception -l:libstdc++.a)
  endif()
  # The runtime's own allocations cannot always come from the host's malloc.
  target_link_options(${target} PRIVATE LINKER:--wrap=malloc,--wrap=realloc,--wrap=free)
  set_target_properties(${target} PROPERTIES
    SOVERSION 1 LINK_DEPENDS ${runtime}/exports.map)
endfunction()
