include(InstrumentedProgram)

if(NOT TARGET autoprof_nvtx_headers)
  message(FATAL_ERROR "autoprof: the benchmark needs the NVTX headers; see docs/install.md")
endif()
get_target_property(nvtx_include autoprof_nvtx_headers INTERFACE_INCLUDE_DIRECTORIES)
set(runtime -I${PROJECT_SOURCE_DIR}/runtime/include $<TARGET_FILE:autoprof_rt>
            -Wl,-rpath,$<TARGET_FILE_DIR:autoprof_rt>)

# Equal alignment keeps the linker's luck out of times that differ by a cycle.
function(contender name)
  string(TOUPPER ${name} macro)
  autoprof_add_program(calls-${name} calls.cpp -DWITH_${macro} -falign-functions=64 -pthread ${ARGN})
endfunction()

contender(plain)
contender(clock)
contender(idle)
contender(recording ${runtime})
contender(flight ${runtime})
contender(shapes -DWITH_RECORDING ${runtime})
contender(nvtx -isystem ${nvtx_include} -ldl)
contender(xray -fxray-instrument -fxray-instruction-threshold=100000 -fxray-ignore-loops)
contender(uftrace -pg)
autoprof_add_program(bodies-plain bodies.cpp)
autoprof_add_program(bodies-pattern bodies.cpp -fplugin-arg-autoprof-range=body::*)
autoprof_add_program(export export.cpp ${runtime})
autoprof_add_program(heap heap.cpp -falign-functions=64 -pthread -ldl)
find_package(Eigen3 3.3 REQUIRED NO_MODULE)
get_target_property(eigen_include Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
autoprof_add_program(train-plain ../../examples/train/train.cpp -isystem ${eigen_include} -pthread
                     -fplugin-arg-autoprof-skip=*)

if(NOT AUTOPROF_BUILD_TESTS)
  add_subdirectory(../sim ${PROJECT_BINARY_DIR}/tests/sim)
endif()
