find_package(Threads REQUIRED)
if(NOT TARGET fmt::fmt-header-only)
  find_package(fmt 8 QUIET)
endif()
if(NOT TARGET fmt::fmt-header-only)
  message(FATAL_ERROR "autoprof: fmt 8 or later was not found. On Debian and Ubuntu, install libfmt-dev.")
endif()

add_library(autoprof_headers INTERFACE)
target_include_directories(autoprof_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-ffunction-sections -fdata-sections)
# Any other model of thread-local variables may call the loader at a thread's first use of one.
add_compile_options(-ftls-model=initial-exec)

# The layers that know nothing of a live process.
add_library(autoprof_base STATIC
  support/address.cpp support/control.cpp support/descriptor.cpp support/elf_file.cpp
  support/environment.cpp support/files.cpp support/format.cpp support/launcher.cpp support/log.cpp
  support/modules.cpp support/mutex.cpp support/process.cpp support/shell_command.cpp
  support/source_lines.cpp support/symbols.cpp support/text.cpp support/threads.cpp support/token.cpp
  options/resolve.cpp options/schedule.cpp options/table.cpp options/values.cpp
  trace/distribution.cpp trace/dump.cpp trace/folded.cpp trace/gpu_join.cpp trace/gpu_rows.cpp
  trace/gzip.cpp trace/json_output.cpp trace/memory_leaks.cpp trace/memory_pickle.cpp
  trace/memory_summary.cpp trace/pickle.cpp trace/profile.cpp trace/replay.cpp
  trace/shape_packer.cpp trace/shapes.cpp trace/slow_step.cpp trace/summary.cpp trace/text_table.cpp
  trace/timeline.cpp trace/trace_writer.cpp)
target_include_directories(autoprof_base PUBLIC .)
get_target_property(fmt_headers fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(autoprof_base SYSTEM PUBLIC ${fmt_headers})
target_link_libraries(autoprof_base PUBLIC autoprof_headers Threads::Threads ${CMAKE_DL_LIBS})

option(AUTOPROF_ISAL "Compress with ISA-L where it is found, rather than zlib" ON)
find_path(AUTOPROF_ISAL_INCLUDE_DIR isa-l/igzip_lib.h)
find_library(AUTOPROF_ISAL_LIBRARY isal)
if(AUTOPROF_ISAL AND AUTOPROF_ISAL_INCLUDE_DIR AND AUTOPROF_ISAL_LIBRARY)
  set_source_files_properties(trace/gzip.cpp PROPERTIES COMPILE_DEFINITIONS AUTOPROF_HAS_ISAL)
  target_include_directories(autoprof_base SYSTEM PRIVATE ${AUTOPROF_ISAL_INCLUDE_DIR})
  target_link_libraries(autoprof_base PRIVATE ${AUTOPROF_ISAL_LIBRARY})
else()
  message(STATUS "autoprof: traces are compressed with zlib, which is slower than ISA-L (libisal-dev)")
  find_package(ZLIB REQUIRED)
  target_link_libraries(autoprof_base PRIVATE ZLIB::ZLIB)
endif()

# GCC ships libbacktrace in its own folders.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libbacktrace.a
                OUTPUT_VARIABLE libbacktrace OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(REPLACE_FILENAME libbacktrace include/backtrace.h OUTPUT_VARIABLE backtrace_header)
if(IS_ABSOLUTE "${libbacktrace}" AND EXISTS "${backtrace_header}")
  set_source_files_properties(support/source_lines.cpp PROPERTIES
                              COMPILE_DEFINITIONS AUTOPROF_BACKTRACE_HEADER="${backtrace_header}")
  target_link_libraries(autoprof_base PRIVATE ${libbacktrace})
  set(symbolizer_link_options LINKER:--wrap=dl_iterate_phdr)
else()
  message(STATUS "autoprof: native stacks will have no files or lines, as libbacktrace was not found")
endif()

add_library(autoprof_record OBJECT
  record/arena.cpp record/chunk_log.cpp record/clock.cpp record/describer.cpp record/dump_writer.cpp
  record/event_writer.cpp record/lane.cpp record/loss_counts.cpp record/memory_queue.cpp record/page_supply.cpp
  record/ranges.cpp record/recorder.cpp record/reserve.cpp record/scope.cpp record/signal_stack.cpp
  record/sites.cpp record/stack_table.cpp record/switches.cpp record/threads.cpp record/unwinder.cpp)
target_link_libraries(autoprof_record PUBLIC autoprof_base)

# The part of the windows that needs no process, which the unit tests link too.
add_library(autoprof_machine OBJECT windows/machine.cpp windows/step_counter.cpp)
target_link_libraries(autoprof_machine PUBLIC autoprof_base)

add_subdirectory(sources/cuda)
add_subdirectory(sources/nvtx)

add_library(autoprof_rt SHARED
  sources/outside_tool.cpp
  sources/memory/bypass.cpp sources/memory/heap.cpp
  sources/memory/bookkeeper.cpp sources/memory/failures.cpp sources/memory/history.cpp
  sources/memory/ledger.cpp sources/memory/memory.cpp sources/memory/merged_blocks.cpp
  sources/memory/naming.cpp sources/memory/open_steps.cpp sources/memory/own_malloc.cpp
  sources/memory/pool_api.cpp sources/memory/segments.cpp sources/memory/tally.cpp
  windows/finisher.cpp windows/rules.cpp windows/save.cpp windows/settings.cpp windows/step_kinds.cpp
  windows/window.cpp windows/window_manager.cpp windows/worker.cpp
  windows/policies/flight_recorder.cpp windows/policies/schedules.cpp
  host/abrupt_exit.cpp host/announce.cpp host/api.cpp host/explain.cpp host/hooks.cpp
  host/idle_steps.cpp host/lifecycle.cpp host/log_backend.cpp host/open_steps.cpp
  host/process_options.cpp host/profiler.cpp host/signal_handlers.cpp host/standing_clients.cpp
  host/steps.cpp host/tool_backend.cpp
  host/control/connection.cpp host/control/control_server.cpp host/control/listeners.cpp
  host/control/remote_capture.cpp)
target_link_libraries(autoprof_rt PUBLIC autoprof_headers
                                  PRIVATE autoprof_record autoprof_machine autoprof_cuda autoprof_nvtx)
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
# When memory has run out, the runtime's own allocations come from a reserve.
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
