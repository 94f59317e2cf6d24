# For add_subdirectory and FetchContent: keeps the parent's habits out of autoprof's build, whose
# libraries are loaded into Clang and into other programs. All of this ends with this folder.

foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS LINK_OPTIONS INCLUDE_DIRECTORIES LINK_LIBRARIES)
  set_property(DIRECTORY PROPERTY ${property} "")
endforeach()
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
foreach(flags C_FLAGS CXX_FLAGS C_FLAGS_${build_type} CXX_FLAGS_${build_type} SHARED_LINKER_FLAGS
              MODULE_LINKER_FLAGS)
  string(REGEX REPLACE
         "(^| )(-Werror|-Wl,--no-undefined|-Wl,-z,defs|-fno-exceptions|-fno-rtti|-ffast-math|-fsanitize|-stdlib)[^ ]*"
         "" CMAKE_${flags} "${CMAKE_${flags}}")
endforeach()
set(CMAKE_UNITY_BUILD OFF)
foreach(configuration ${CMAKE_CONFIGURATION_TYPES} ${CMAKE_BUILD_TYPE})
  string(TOUPPER ${configuration} configuration)
  set(CMAKE_${configuration}_POSTFIX "")
endforeach()
# Without a build type the runtime would be slow, and the profile wrong.
add_compile_options($<$<CONFIG:>:-O2>)

# CMake takes the first version that it meets for the whole build's.
if(NOT parent_version)
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

# By default the plugin is built for the Clangs that the parent compiles with, if there are any.
if(AUTOPROF_CLANG STREQUAL "")
  foreach(language C CXX CUDA)
    _autoprof_host_major(${language} major)
    if(major GREATER_EQUAL 14)
      _autoprof_host_compiler(${language} AUTOPROF_CLANG_${major}_COMPILER)
      list(APPEND AUTOPROF_CLANG ${major})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES AUTOPROF_CLANG)
  if(NOT AUTOPROF_CLANG)
    set(AUTOPROF_CLANG OFF)
  endif()
endif()
