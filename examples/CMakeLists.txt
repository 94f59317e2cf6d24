include(InstrumentedProgram)

find_package(Eigen3 3.3 REQUIRED NO_MODULE)
get_target_property(eigen_include Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)

autoprof_add_program(minimal minimal/minimal.c)
autoprof_add_program(graph graph/graph.c -lm -I${PROJECT_SOURCE_DIR}/runtime/include
                     -include ${CMAKE_CURRENT_SOURCE_DIR}/graph/describers.h
                     -fplugin-arg-autoprof-list=${CMAKE_CURRENT_SOURCE_DIR}/graph/autoprof.list)
autoprof_add_program(train train/train.cpp -isystem ${eigen_include} -pthread -gline-tables-only)
autoprof_add_program(leak leak/leak.cpp)
autoprof_add_program(server server/server.cpp)
autoprof_add_program(pool pool/pool.cpp -I${PROJECT_SOURCE_DIR}/runtime/include
                     $<TARGET_FILE:autoprof_rt> -Wl,-rpath,$<TARGET_FILE_DIR:autoprof_rt>)

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
  autoprof_add_program(mpi mpi/train.cpp ${mpi_includes} -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX
                       ${MPI_C_LIBRARIES})
else()
  message(STATUS "autoprof: examples/mpi is left out, as MPI was not found (libopenmpi-dev)")
endif()
