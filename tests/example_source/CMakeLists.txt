# A source's own CMakeLists.txt has only this line.
autoprof_add_source(example source.cpp)

# In place of a line in runtime/CMakeLists.txt, so that the real runtime stays without it.
get_target_property(sources autoprof_rt AUTOPROF_SOURCES)
autoprof_add_runtime(autoprof_rt_with_example ${sources} example)
set_target_properties(autoprof_rt_with_example PROPERTIES
  OUTPUT_NAME autoprof_rt LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
