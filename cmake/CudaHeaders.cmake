# Finds the NVTX and CUPTI headers. No CUDA library is linked: the runtime loads them when needed.
# Defines the targets autoprof_nvtx_headers and autoprof_cupti_headers for those it finds.

option(AUTOPROF_CUDA "Build NVTX and CUPTI support where their headers are found" ON)
set(AUTOPROF_CUDA_INCLUDE_DIRS "" CACHE STRING "Folders to search first for CUDA's headers")

if(NOT AUTOPROF_CUDA)
  message(STATUS "autoprof: NVTX and CUPTI are left out, as AUTOPROF_CUDA is off")
  return()
endif()

find_program(AUTOPROF_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
             PATHS /usr/local/cuda PATH_SUFFIXES bin)
set(toolkits ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
if(SKBUILD)
  # pip has installed the headers that pyproject.toml asks for into the last of these. The
  # user's own environment comes earlier, and may have some headers of another version.
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13 OUTPUT_VARIABLE wheels)
  list(REVERSE wheels)
  list(PREPEND toolkits ${wheels})
endif()
if(AUTOPROF_NVCC)
  file(REAL_PATH ${AUTOPROF_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH nvcc_folder)
  list(APPEND toolkits ${nvcc_folder}/..)
endif()
list(APPEND toolkits /usr/local/cuda)

function(autoprof_header_target target feature)
  set(folders "")
  foreach(header ${ARGN})
    string(MAKE_C_IDENTIFIER "AUTOPROF_${header}_DIR" folder)
    string(TOUPPER ${folder} folder)
    find_path(${folder} ${header} HINTS ${AUTOPROF_CUDA_INCLUDE_DIRS} ${toolkits}
              PATH_SUFFIXES include extras/CUPTI/include
                            targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include)
    if(NOT ${folder})
      message(STATUS "autoprof: ${feature} is left out, as ${header} was not found; "
                     "docs/install.md says how to get the headers alone")
      return()
    endif()
    list(APPEND folders ${${folder}})
  endforeach()
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${folders})
endfunction()

autoprof_header_target(autoprof_nvtx_headers NVTX nvtx3/nvToolsExt.h)
autoprof_header_target(autoprof_cupti_headers CUPTI cupti.h cuda.h crt/host_defines.h)
