// A preloaded library that answers for the CPU's counters with software events, which any machine
// has: cycles are nanoseconds of running, instructions are page faults, and nothing misses a cache.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

static long (*nextSyscall)(long, ...);

long syscall(long number, ...) {
  long arguments[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; ++i) arguments[i] = va_arg(list, long);
  va_end(list);

  struct perf_event_attr event;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel takes it.
  const struct perf_event_attr* asked = (const struct perf_event_attr*)arguments[0];
  if (number == SYS_perf_event_open && asked && asked->type == PERF_TYPE_HARDWARE) {
    event = *asked;
    event.type = PERF_TYPE_SOFTWARE;
    event.config = PERF_COUNT_SW_DUMMY;
    if (asked->config == PERF_COUNT_HW_CPU_CYCLES) event.config = PERF_COUNT_SW_TASK_CLOCK;
    if (asked->config == PERF_COUNT_HW_INSTRUCTIONS) event.config = PERF_COUNT_SW_PAGE_FAULTS;
    arguments[0] = (long)&event;
  }
  if (!nextSyscall) nextSyscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  return nextSyscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                     arguments[5]);
}
