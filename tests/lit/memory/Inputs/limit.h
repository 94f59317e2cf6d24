#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

/// Limits the address space to so many bytes more than are mapped.
inline void allowOnly(rlim_t bytes) {
  FILE* sizes = std::fopen("/proc/self/statm", "r");
  char text[64];
  if (!sizes || !std::fgets(text, sizeof text, sizes)) std::abort();
  std::fclose(sizes);
  bytes += std::strtol(text, nullptr, 10) * sysconf(_SC_PAGESIZE);
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
}
