# The Python package. One build serves CPython 3.10 and later, as it keeps to the limited API.

set(AUTOPROF_PYTHON_INSTALL_DIR lib/python/autoprof CACHE STRING
    "Where the package is installed, relative to the prefix")
set(AUTOPROF_PYTHON_RPATH "$ORIGIN/../.." CACHE STRING
    "The way from the installed package to the prefix's lib folder")

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_Development.Module_FOUND)
  message(STATUS "autoprof: the Python package is skipped, as the headers of Python 3.10 or later "
                 "are missing (python3-dev)")
  return()
endif()

# A shim, as pyenv's, may choose another version in the tests' bare environment.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.executable)"
                OUTPUT_VARIABLE interpreter OUTPUT_STRIP_TRAILING_WHITESPACE)
set(AUTOPROF_PACKAGE_PYTHON ${interpreter} PARENT_SCOPE)

set(package ${PROJECT_BINARY_DIR}/lib/python/autoprof)

add_library(autoprof_python MODULE
  native/arguments.cpp
  native/calls.cpp
  native/events.cpp
  native/module.cpp
  native/options.cpp
  native/profile_function.cpp
  native/schedule.cpp
  native/steps.cpp
  native/windows.cpp)
target_compile_definitions(autoprof_python PRIVATE
  Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN AUTOPROF_VERSION="${PROJECT_VERSION}")
target_include_directories(autoprof_python PRIVATE . ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(autoprof_python PRIVATE autoprof_rt Python::Module ${CMAKE_DL_LIBS})
# The interpreter may have loaded an older libstdc++ than this is built with, as conda's does.
target_link_options(autoprof_python PRIVATE
  -static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--gc-sections)
set_target_properties(autoprof_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY $<1:${package}>
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON INSTALL_RPATH "${AUTOPROF_PYTHON_RPATH}")

# The build tree links to the sources, so that an edit needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB links ${package}/*)
foreach(link ${links})
  if(IS_SYMLINK ${link})
    file(REMOVE ${link})
  endif()
endforeach()
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS autoprof/* startup)
list(FILTER sources EXCLUDE REGEX __pycache__)
foreach(source ${sources})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/lib/python/${source}
       SYMBOLIC)
endforeach()

if(AUTOPROF_INSTALL)
  install(TARGETS autoprof_python LIBRARY DESTINATION ${AUTOPROF_PYTHON_INSTALL_DIR})
  install(DIRECTORY autoprof/ DESTINATION ${AUTOPROF_PYTHON_INSTALL_DIR} PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY startup DESTINATION lib/python OPTIONAL PATTERN __pycache__ EXCLUDE)
endif()
