add_library(autoprof_headers INTERFACE)
target_include_directories(autoprof_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

include(GuestFlags)

# What every part of the runtime is compiled against.
add_library(autoprof_runtime_base INTERFACE)
target_include_directories(autoprof_runtime_base INTERFACE .)
target_link_libraries(autoprof_runtime_base INTERFACE autoprof_core autoprof_headers)

add_library(autoprof_log OBJECT
  system/process.cpp system/shell_command.cpp system/threads.cpp
  log/attributes.cpp
  log/arena.cpp log/chunk_log.cpp log/clock.cpp log/describer.cpp log/dump_writer.cpp
  log/event_writer.cpp log/lane.cpp log/loss_counts.cpp log/memory_queue.cpp log/page_supply.cpp
  log/ranges.cpp log/recorder.cpp log/reserve.cpp log/scope.cpp log/signal_stack.cpp log/sites.cpp
  log/stack_table.cpp log/switches.cpp log/threads.cpp log/unwinder.cpp)
target_link_libraries(autoprof_log PUBLIC autoprof_runtime_base)

# The part of the windows that needs no process, which the unit tests link too.
add_library(autoprof_machine OBJECT windows/machine.cpp windows/step_counter.cpp)
target_link_libraries(autoprof_machine PUBLIC autoprof_runtime_base)

add_subdirectory(sources/cuda)
add_subdirectory(sources/nvtx)

add_library(autoprof_rt SHARED
  sources/outside_tool.cpp
  sources/memory/bypass.cpp sources/memory/heap.cpp
  sources/memory/bookkeeper.cpp sources/memory/failures.cpp sources/memory/history.cpp
  sources/memory/ledger.cpp sources/memory/memory.cpp sources/memory/merged_blocks.cpp
  sources/memory/naming.cpp sources/memory/open_steps.cpp
  sources/memory/pool_api.cpp sources/memory/segments.cpp sources/memory/tally.cpp
  windows/finisher.cpp windows/rules.cpp windows/save.cpp windows/settings.cpp windows/step_kinds.cpp
  windows/window.cpp windows/window_manager.cpp windows/worker.cpp
  windows/policies/flight_recorder.cpp windows/policies/schedules.cpp
  host/abrupt_exit.cpp host/announce.cpp host/api.cpp host/explain.cpp host/hooks.cpp
  host/idle_steps.cpp host/lifecycle.cpp host/log_backend.cpp host/open_steps.cpp
  host/process_options.cpp host/profiler.cpp host/signal_handlers.cpp host/standing_clients.cpp
  host/attribute_api.cpp host/own_malloc.cpp host/steps.cpp host/tool_backend.cpp
  host/control/connection.cpp host/control/control_server.cpp host/control/listeners.cpp
  host/control/remote_capture.cpp)
target_link_libraries(autoprof_rt PUBLIC autoprof_headers
                                  PRIVATE autoprof_log autoprof_machine autoprof_cuda autoprof_nvtx)
# nodelete: threads, exit handlers and CUPTI all hold pointers into the library.
target_link_options(autoprof_rt PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--gc-sections
  LINKER:-z,nodelete LINKER:-z,now)
# A sanitizer's functions come from the program.
if(NOT AUTOPROF_SANITIZE)
  target_link_options(autoprof_rt PRIVATE LINKER:-z,defs)
endif()
# With a hidden libstdc++ the runtime never calls an operator new that the host has replaced, whose
# state may not exist yet, or any more, and need not expect other threads.
# Its pool for exceptions is linked first, so that it is made before the heap is tracked.
# ThreadSanitizer would not see a hidden copy guard statics, and so would report races.
if(NOT AUTOPROF_SANITIZE STREQUAL "thread")
  target_link_options(autoprof_rt PRIVATE
    -static-libstdc++ LINKER:--undefined=__cxa_allocate_exception -l:libstdc++.a)
endif()
# The runtime's own allocations cannot always come from the host's malloc.
target_link_options(autoprof_rt PRIVATE LINKER:--wrap=malloc,--wrap=realloc,--wrap=free)
# libbacktrace gets the list of modules from the kernel, in place of the loader.
target_link_options(autoprof_rt PRIVATE ${symbolizer_link_options})
set_target_properties(autoprof_rt PROPERTIES
  SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# It brings the runtime with it, so that preloading it is enough for any program.
add_library(autoprof_heap SHARED sources/heap/malloc_family.cpp sources/heap/new_delete.cpp)
target_include_directories(autoprof_heap PRIVATE .)
target_compile_options(autoprof_heap PRIVATE -fno-builtin -fsized-deallocation)
# Otherwise noexcept keeps an idle malloc from being a test and a jump.
set_property(SOURCE sources/heap/malloc_family.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-exceptions)
target_link_libraries(autoprof_heap PRIVATE autoprof_rt ${CMAKE_DL_LIBS})
target_link_options(autoprof_heap PRIVATE LINKER:--no-as-needed LINKER:-z,now)
set_target_properties(autoprof_heap PROPERTIES INSTALL_RPATH $ORIGIN)

add_library(autoprof_exit SHARED host/preload/exit.c)
target_include_directories(autoprof_exit PRIVATE .)
target_link_libraries(autoprof_exit PRIVATE ${CMAKE_DL_LIBS})
target_link_options(autoprof_exit PRIVATE LINKER:-z,now)
# Every process of a job gets it, so it has no sanitizer even where the runtime has.
target_compile_options(autoprof_exit PRIVATE -fvisibility=hidden -fno-sanitize=all)
target_link_options(autoprof_exit PRIVATE -fno-sanitize=all)
add_dependencies(autoprof_rt autoprof_exit)
