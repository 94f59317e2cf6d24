include(InstrumentedProgram)

autoprof_add_program(advice-cpu cpu.cpp -pthread)
if(NOT TARGET sim_cudart)
  return()
endif()

get_target_property(cuda_includes autoprof_cupti_headers INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM cuda_includes PREPEND -isystem)
set(simulator ${cuda_includes} $<TARGET_FILE:sim_cudart> $<TARGET_FILE:cudasim>
              -Wl,-rpath,$<TARGET_FILE_DIR:cudasim> -pthread)
autoprof_add_program(advice-gpu gpu.cpp ${simulator})

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
  autoprof_add_program(advice-ranks ranks.cpp ${simulator} ${mpi_includes} -DOMPI_SKIP_MPICXX
                       -DMPICH_SKIP_MPICXX ${MPI_C_LIBRARIES})
endif()
