// Loads a library, or none, and then takes the steps that come before a window.
//
//   load [LIBRARY]
//
// Prints the milliseconds that loading took, and the KiB that are resident after the steps.

#include <dlfcn.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double milliseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

int main(int argc, char** argv) {
  const double start = milliseconds();
  void* library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
  const double loading = milliseconds() - start;
  if (argc > 1 && !library) return fputs(dlerror(), stderr), 1;

  if (library) {
    void (*nextStep)(const char*) = (void (*)(const char*))dlsym(library, "autoprof_next_step");
    for (int step = 0; step < 4; ++step) nextStep("step");
  }
  long pages = 0;
  FILE* memory = fopen("/proc/self/statm", "r");
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel writes it.
  if (!memory || fscanf(memory, "%*d %ld", &pages) != 1) return 1;
  printf("%f %ld\n", loading, pages * sysconf(_SC_PAGESIZE) / 1024);
  return fclose(memory);
}
