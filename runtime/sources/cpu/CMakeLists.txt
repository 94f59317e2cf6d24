autoprof_add_source(cpu
  code_map.cpp counters.cpp perf_feed.cpp perf_ring.cpp session.cpp source.cpp stack_unwinder.cpp
  step_meter.cpp thread_states.cpp timer_feed.cpp)

# Only its header is needed here. The library is loaded when native stacks are asked for.
find_path(AUTOPROF_LIBDW_INCLUDE_DIR elfutils/libdwfl.h)
if(AUTOPROF_LIBDW_INCLUDE_DIR)
  target_include_directories(autoprof_source_cpu SYSTEM PRIVATE ${AUTOPROF_LIBDW_INCLUDE_DIR})
  set_source_files_properties(stack_unwinder.cpp PROPERTIES COMPILE_DEFINITIONS AUTOPROF_HAS_LIBDW)
else()
  message(STATUS "autoprof: samples will have no native stacks, as libdw-dev was not found")
endif()
