if(TARGET autoprof_cupti_headers)
  add_library(autoprof_cuda OBJECT
    assemble.cpp buffer_pool.cpp call_table.cpp clock_map.cpp cupti_source.cpp decoder.cpp
    device_blocks.cpp device_memory.cpp devices.cpp graph_origins.cpp harvest.cpp libraries.cpp
    native_stacks.cpp profiler_bracket.cpp session.cpp subscriber.cpp tracer.cpp)
  target_link_libraries(autoprof_cuda PRIVATE autoprof_cupti_headers)
else()
  add_library(autoprof_cuda OBJECT without_cupti.cpp)
endif()
target_link_libraries(autoprof_cuda PUBLIC autoprof_runtime_base)
