autoprof_add_source(memory
  bookkeeper.cpp bypass.cpp caches.cpp failures.cpp heap.cpp ledger.cpp memory.cpp
  memory_stats.cpp merged_blocks.cpp open_steps.cpp pool_api.cpp queue.cpp segments.cpp)
