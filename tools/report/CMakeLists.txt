add_library(autoprof_report STATIC
  call_tree.cpp clues.cpp csv_report.cpp findings.cpp formats.cpp jobs.cpp json_report.cpp
  memory_use.cpp names.cpp phrases.cpp report.cpp series.cpp stragglers.cpp text_report.cpp)
target_link_libraries(autoprof_report PUBLIC autoprof_read)
