add_subdirectory(launch)
add_subdirectory(read)
add_subdirectory(report)

add_executable(autoprof_command main.cpp command_line.cpp option_flags.cpp
  commands/doctor.cpp commands/flags.cpp commands/run.cpp)
target_sources(autoprof_command PRIVATE output.cpp percent.cpp commands/report.cpp commands/diff.cpp)
target_sources(autoprof_command PRIVATE commands/merge.cpp merge/merge.cpp merge/survey.cpp)
target_sources(autoprof_command PRIVATE commands/capture.cpp live/capture.cpp live/target.cpp)
target_include_directories(autoprof_command PRIVATE .)
target_compile_definitions(autoprof_command PRIVATE AUTOPROF_VERSION="${PROJECT_VERSION}")
target_link_libraries(autoprof_command PRIVATE autoprof_launch autoprof_report CLI11::CLI11)
# Optimising the flag parser would only slow the build.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(autoprof_command PROPERTIES
  OUTPUT_NAME autoprof RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_subdirectory(html)
add_subdirectory(tune)
