/* autoprof's C API. Link with -lautoprof_rt, or define AUTOPROF_DISABLE to compile it away.
 * The attribute macros and the describer functions need no library.
 *
 * Every function may be called from any thread. None throws or changes errno, and strings are
 * copied. A null or empty step kind means "step". */
#ifndef AUTOPROF_AUTOPROF_H
#define AUTOPROF_AUTOPROF_H

#include <stddef.h>
#include <stdint.h>

#include "abi.h"
#include "attributes.h"
#include "describe.h"

/* NOLINTBEGIN(modernize-*,misc-unused-parameters): this header is C as well as C++. */
#ifdef __cplusplus
extern "C" {
#endif

/* The argument of AUTOPROF_OR is the function's body under AUTOPROF_DISABLE. */
#ifdef AUTOPROF_DISABLE
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define AUTOPROF_API __attribute__((unused)) static __inline__
#define AUTOPROF_OR(statement) \
  {                            \
    statement;                 \
  }
#else
#define AUTOPROF_API __attribute__((visibility("default")))
#define AUTOPROF_OR(statement) ;
#endif

/* clang-format off */

/* Options */

/* Sets an option, over any AUTOPROF_* variable; a null or empty value unsets it.
 * Returns 0, or -1 after printing why the name or value is wrong; nothing changes then. */
AUTOPROF_API int autoprof_set_option(const char* name, const char* value) AUTOPROF_OR(return 0)
/* The option's value, or null for an unknown name. The text is never freed. */
AUTOPROF_API const char* autoprof_get_option(const char* name) AUTOPROF_OR(return "")
/* Why this thread's last failing call failed. */
AUTOPROF_API const char* autoprof_last_error(void) AUTOPROF_OR(return "")

/* Stores a pair in every trace saved from now on. */
AUTOPROF_API void autoprof_set_metadata(const char* key, const char* value) AUTOPROF_OR(return)
/* Overrides the launcher's variables. Returns 0, or -1 unless 0 <= rank < worldSize. */
AUTOPROF_API int autoprof_set_rank(int rank, int worldSize) AUTOPROF_OR(return 0)
/* Sets the option `worker`. */
AUTOPROF_API void autoprof_set_worker(const char* worker) AUTOPROF_OR(return)

/* Ranges, marks and counters */

/* Initialises the static, writable site of a range with a fixed name. */
#define AUTOPROF_SITE_INIT(name) {0, AUTOPROF_SITE_RANGE, (name), __FILE__, NULL, __LINE__}

/* The cheapest range. It must end in the scope, and on the thread, where it began. */
AUTOPROF_API autoprof_token autoprof_range_begin(autoprof_site* site) AUTOPROF_OR(return 0)
AUTOPROF_API void autoprof_range_end(autoprof_token range) AUTOPROF_OR(return)
/* A range with a run-time name. It may end in another function of the same thread. */
AUTOPROF_API void autoprof_range_push(const char* name) AUTOPROF_OR(return)
AUTOPROF_API void autoprof_range_pop(void) AUTOPROF_OR(return)

AUTOPROF_API void autoprof_mark(const char* name) AUTOPROF_OR(return)
AUTOPROF_API void autoprof_counter(const char* name, double value) AUTOPROF_OR(return)
/* Whether ranges are being recorded, so that a costly name or counter can be skipped. */
AUTOPROF_API int autoprof_is_recording(void) AUTOPROF_OR(return 0)

/* Arguments, metrics and flows: for this thread's innermost open range or step */

/* They describe one call. A name that is given again takes the new value. */
AUTOPROF_API void autoprof_arg_int(const char* name, int64_t value) AUTOPROF_OR(return)
AUTOPROF_API void autoprof_arg_uint(const char* name, uint64_t value) AUTOPROF_OR(return)
AUTOPROF_API void autoprof_arg_double(const char* name, double value) AUTOPROF_OR(return)
AUTOPROF_API void autoprof_arg_text(const char* name, const char* value) AUTOPROF_OR(return)
/* Adds to a column that tables sum over calls and into the callers. "flops" and "bytes" give rates. */
AUTOPROF_API void autoprof_metric(const char* name, double amount) AUTOPROF_OR(return)
/* An arrow from this range to the one, on any thread, that next ends the same id. */
AUTOPROF_API void autoprof_flow_begin(uint64_t id) AUTOPROF_OR(return)
AUTOPROF_API void autoprof_flow_end(uint64_t id) AUTOPROF_OR(return)

/* Steps */

/* Ends the step of this kind that the last call began, and begins the next. */
AUTOPROF_API void autoprof_next_step(const char* kind) AUTOPROF_OR(return)
/* Ends that step and begins none, as after a loop. */
AUTOPROF_API void autoprof_finish_step(const char* kind) AUTOPROF_OR(return)
/* One step with a scope, as [[autoprof::step]] makes. */
AUTOPROF_API autoprof_token autoprof_step_begin(const char* kind) AUTOPROF_OR(return 0)
AUTOPROF_API void autoprof_step_end(autoprof_token step) AUTOPROF_OR(return)

/* The number that the next step of this kind gets. Setting it back arms its windows again. */
AUTOPROF_API void autoprof_set_step_counter(const char* kind, int64_t next) AUTOPROF_OR(return)
AUTOPROF_API int64_t autoprof_get_step_counter(const char* kind) AUTOPROF_OR(return 0)
/* Steps that begin between these two calls, on any thread, do not count. Pairs nest. */
AUTOPROF_API void autoprof_pause_steps(void) AUTOPROF_OR(return)
AUTOPROF_API void autoprof_resume_steps(void) AUTOPROF_OR(return)

/* Windows */

typedef enum autoprof_action {
  AUTOPROF_ACTION_NONE = 0,
  AUTOPROF_ACTION_WARMUP = 1,
  AUTOPROF_ACTION_RECORD = 2,
  AUTOPROF_ACTION_RECORD_AND_SAVE = 3
} autoprof_action;

/* Asked on the step's thread as each step begins. It replaces `steps` and `schedule`, and null
 * brings them back. */
typedef autoprof_action (*autoprof_schedule_fn)(const char* kind, int64_t step, void* context);
AUTOPROF_API void autoprof_set_schedule(autoprof_schedule_fn schedule, void* context)
    AUTOPROF_OR(return)

/* Called on autoprof's writer thread once a window's files are whole, which may be during exit. */
typedef void (*autoprof_trace_ready_fn)(const char* tracePath, void* context);
AUTOPROF_API void autoprof_set_trace_ready(autoprof_trace_ready_fn ready, void* context)
    AUTOPROF_OR(return)

/* Waits until every window that has closed is saved. */
AUTOPROF_API void autoprof_flush(void) AUTOPROF_OR(return)

typedef struct autoprof_option {
  const char* name;
  const char* value;
} autoprof_option;

/* A window that the caller opens and closes. The functions accept null, and do nothing with it. */
typedef struct autoprof_capture autoprof_capture;
/* Opens a window now, with per-window options laid over the process's. Returns null for a bad
 * option, after printing why, and in a process that records nothing, as when `only_ranks` leaves it out. */
AUTOPROF_API autoprof_capture* autoprof_capture_begin(
    const char* name, const autoprof_option* options, size_t optionCount) AUTOPROF_OR(return NULL)
/* Closes the window, waits until it is saved and returns the number of its files. */
AUTOPROF_API size_t autoprof_capture_end(autoprof_capture* capture) AUTOPROF_OR(return 0)
/* A file of an ended capture, the trace first; null past the last. */
AUTOPROF_API const char* autoprof_capture_path(const autoprof_capture* capture, size_t index)
    AUTOPROF_OR(return NULL)
/* Closes the window if it is open, without waiting for its files, and frees the handle. */
AUTOPROF_API void autoprof_capture_free(autoprof_capture* capture) AUTOPROF_OR(return)

/* PyTorch */

/* For a program that loads libtorch after start-up: call it once that is done, and outside a step,
 * as the first call on a machine may compile the bridge. It is cheap when repeated. */
AUTOPROF_API void autoprof_attach_torch(void) AUTOPROF_OR(return)

/* Pools: for a caching allocator or an arena, under the activity `mem` */

/* A `device` is a CUDA device's number or one of these. A `stream` is a cudaStream_t, or null. */
#define AUTOPROF_DEVICE_HOST (-1)
#define AUTOPROF_DEVICE_PINNED (-2)

/* Memory that the pool has reserved. If it came from malloc or cudaMalloc, call this right after,
 * and that allocation counts as the segment. */
AUTOPROF_API void autoprof_pool_add_segment(int device, const void* address, size_t size,
                                            const void* stream) AUTOPROF_OR(return)
AUTOPROF_API void autoprof_pool_remove_segment(int device, const void* address) AUTOPROF_OR(return)
/* A block that the pool hands out. Report its free before the pool can hand it out again. */
AUTOPROF_API void autoprof_pool_allocate(int device, const void* address, size_t size,
                                         const void* stream) AUTOPROF_OR(return)
AUTOPROF_API void autoprof_pool_free(int device, const void* address) AUTOPROF_OR(return)
/* The pool cannot give a block of this size. Saves a snapshot before it returns. */
AUTOPROF_API void autoprof_pool_out_of_memory(int device, size_t size) AUTOPROF_OR(return)

/* clang-format on */

#undef AUTOPROF_API
#undef AUTOPROF_OR
#ifdef AUTOPROF_DISABLE
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,misc-unused-parameters) */

#endif
