include(InstrumentedProgram)

find_package(Eigen3 3.3 REQUIRED NO_MODULE)
get_target_property(eigen_include Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)

autoprof_add_program(minimal minimal/minimal.c)
autoprof_add_program(train train/train.cpp -isystem ${eigen_include} -pthread)
