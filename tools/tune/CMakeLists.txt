target_sources(autoprof_command PRIVATE
  ../commands/tune.cpp function_name.cpp skip_list.cpp skip_plan.cpp workload.cpp)
