cmake_minimum_required(VERSION 3.22)
project(autoprof VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Step-scheduled profiling for C++ and CUDA loops")

set(AUTOPROF_CLANG "" CACHE STRING
    "Clang majors to build the plugin for, as in \"14;19\"; empty for the clang++ on PATH; OFF for none")
option(AUTOPROF_BUILD_EXAMPLES "Build the examples" OFF)
option(AUTOPROF_BUILD_TESTS "Build the tests" OFF)
option(AUTOPROF_BUILD_BENCH "Build the benchmark" OFF)
option(AUTOPROF_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The build tree has the installed layout, because the plugin finds the runtime beside itself.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/runtime/include/autoprof ${PROJECT_BINARY_DIR}/include/autoprof SYMBOLIC)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra>")
if(AUTOPROF_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror>)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(CudaHeaders)

add_subdirectory(runtime)
add_subdirectory(plugin)
add_subdirectory(tools)

if(AUTOPROF_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(AUTOPROF_BUILD_BENCH)
  add_subdirectory(tests/bench)
endif()
if(AUTOPROF_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
