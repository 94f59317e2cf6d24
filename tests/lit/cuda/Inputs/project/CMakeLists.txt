cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 90)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
# The toolkit's own library must not come before the simulator.
set(CMAKE_SKIP_RPATH ON)
project(user CUDA)
find_package(autoprof REQUIRED)
add_executable(program program.cu)
autoprof_instrument(program STEPS step RANGES "launch<int, *>" LIST rules.list)
