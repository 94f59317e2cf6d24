// A library to preload, which ends the process with status 70 when the runtime breaks a rule:
// - The loader is never called under a lock of the runtime's, on the path of a step, or in a forked
//   child's exit.
// - No lock is taken where the program has said that it expects none.
//
// With SPY_STALLS set, the runtime's own threads never come back from the loader, as if another
// thread held its lock. A host that waits for such a thread then hangs.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include "spy.h"

#include <autoprof/autoprof.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { kViolationStatus = 70, kMostHeld = 64, kMostLibraries = 16, kStartSlots = 256 };

static __thread __attribute__((tls_model("initial-exec"))) struct {
  const void* held[kMostHeld];
  int heldCount;
  const void* lockedAt;
  int stepDepth;
  const char* lockFreeZone;
  bool isExiting, isRuntimes;
} self;

static bool isForkedChild;

// Finds a function in one library's hash table.
static void* findIn(const struct link_map* library, const char* name) {
  const uint32_t* table = NULL;
  const ElfW(Sym)* symbols = NULL;
  const char* names = NULL;
  for (const ElfW(Dyn)* entry = library->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_GNU_HASH) table = (const uint32_t*)entry->d_un.d_ptr;
    if (entry->d_tag == DT_SYMTAB) symbols = (const ElfW(Sym)*)entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRTAB) names = (const char*)entry->d_un.d_ptr;
  }
  if (!table || !symbols || !names) return NULL;
  uint32_t hash = 5381;
  for (const char* letter = name; *letter; ++letter) hash = hash * 33 + *letter;
  const uint32_t* buckets = table + 4 + (size_t)table[2] * 2;
  const uint32_t* chain = buckets + table[0] - table[1];
  for (uint32_t i = buckets[hash % table[0]]; i != 0; ++i) {
    if (strcmp(names + symbols[i].st_name, name) == 0)
      return (void*)(library->l_addr + symbols[i].st_value);
    if (chain[i] & 1) break;
  }
  return NULL;
}

// The spy replaces dlsym, so it cannot ask the loader for the functions that it stands in front of.
static void* findOriginal(const char* name) {
  static const char* const kLibraries[] = {"/libc.so", "/libdl.so", "/libpthread.so",
                                           "/libautoprof_rt.so"};
  for (const struct link_map* library = _r_debug.r_map; library; library = library->l_next) {
    for (size_t i = 0; i < sizeof kLibraries / sizeof *kLibraries; ++i) {
      void* found = strstr(library->l_name, kLibraries[i]) ? findIn(library, name) : NULL;
      if (found) return found;
    }
  }
  abort();
}

#define ORIGINAL(name)                                  \
  ({                                                    \
    static _Atomic uintptr_t known;                     \
    if (!known) known = (uintptr_t)findOriginal(#name); \
    (__typeof__(&(name)))known;                         \
  })

// A library's code lies between its base and its dynamic section.
static bool holds(const struct link_map* library, const void* address) {
  return (uintptr_t)address >= library->l_addr && address < (const void*)library->l_ld;
}

// The tests' programs link or preload the runtime's libraries, so all are there at the first call.
static bool isInRuntime(const void* address) {
  static const struct link_map* libraries[kMostLibraries];
  static int count = -1;
  if (count < 0) {
    count = 0;
    for (const struct link_map* library = _r_debug.r_map; library; library = library->l_next)
      if (strstr(library->l_name, "/libautoprof_") && count < kMostLibraries)
        libraries[count++] = library;
  }
  for (int i = 0; i < count; ++i)
    if (holds(libraries[i], address)) return true;
  return false;
}

__attribute__((constructor)) static void findRuntimeBeforeThreadsStart(void) {
  isInRuntime(NULL);
}

static void printPlace(const char* what, const void* address) {
  for (const struct link_map* library = _r_debug.r_map; library; library = library->l_next) {
    if (!holds(library, address)) continue;
    dprintf(2, "  %s: addr2line -Cfie %s %#lx\n", what, library->l_name,
            (uintptr_t)address - library->l_addr - 1);
  }
}

static void fail(const char* function, const char* where, const void* caller) {
  self.lockFreeZone = NULL;
  dprintf(2, "spy: %s was called %s\n", function, where);
  printPlace("the caller", caller);
  if (self.heldCount > 0) printPlace("the latest lock", self.lockedAt);
  // The runtime may stand in front of _exit.
  syscall(SYS_exit_group, kViolationStatus);
}

// The caller may be any library, as the runtime also reaches the loader through others.
static void checkLoaderCall(const char* function, const void* caller) {
  if (self.heldCount > 0) fail(function, "under a lock of the runtime's", caller);
  if (self.stepDepth > 0) fail(function, "on the path of a step", caller);
  if (self.isExiting && isForkedChild) fail(function, "in a forked child's exit", caller);
  if (self.isRuntimes && getenv("SPY_STALLS")) {
    dprintf(2, "spy: a thread of the runtime's is stalled in %s\n", function);
    printPlace("the caller", caller);
    for (;;) pause();
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
// The tail call keeps the return address, by which dlsym and dlopen tell who is asking.
#define WATCH_LOADER(Result, name, parameters, arguments)      \
  Result name parameters {                                     \
    checkLoaderCall(#name, __builtin_return_address(0));       \
    __attribute__((musttail)) return ORIGINAL(name) arguments; \
  }

typedef int (*Visitor)(struct dl_phdr_info*, size_t, void*);
WATCH_LOADER(void*, dlopen, (const char* path, int flags), (path, flags))
WATCH_LOADER(void*, dlmopen, (Lmid_t space, const char* path, int flags), (space, path, flags))
WATCH_LOADER(int, dlclose, (void* library), (library))
WATCH_LOADER(void*, dlsym, (void* library, const char* name), (library, name))
WATCH_LOADER(void*, dlvsym, (void* library, const char* name, const char* version),
             (library, name, version))
WATCH_LOADER(int, dladdr, (const void* address, Dl_info* info), (address, info))
WATCH_LOADER(int, dladdr1, (const void* address, Dl_info* info, void** more, int flags),
             (address, info, more, flags))
WATCH_LOADER(int, dlinfo, (void* library, int request, void* answer), (library, request, answer))
WATCH_LOADER(int, dl_iterate_phdr, (Visitor visit, void* data), (visit, data))
WATCH_LOADER(int, backtrace, (void** frames, int size), (frames, size))

static int noteLock(int error, const void* mutex, const void* caller) {
  if (self.lockFreeZone) fail("pthread_mutex_lock", self.lockFreeZone, caller);
  if (error == 0 && isInRuntime(caller) && self.heldCount < kMostHeld) {
    self.held[self.heldCount++] = mutex;
    self.lockedAt = caller;
  }
  return error;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  return noteLock(ORIGINAL(pthread_mutex_lock)(mutex), mutex, __builtin_return_address(0));
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) {
  return noteLock(ORIGINAL(pthread_mutex_trylock)(mutex), mutex, __builtin_return_address(0));
}

int pthread_mutex_timedlock(pthread_mutex_t* mutex, const struct timespec* until) {
  const int error = ORIGINAL(pthread_mutex_timedlock)(mutex, until);
  return noteLock(error, mutex, __builtin_return_address(0));
}

int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock, const struct timespec* until) {
  const int error = ORIGINAL(pthread_mutex_clocklock)(mutex, clock, until);
  return noteLock(error, mutex, __builtin_return_address(0));
}

// This goes by the mutex, since after a tail call the caller seems to be the host.
int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  for (int i = self.heldCount - 1; i >= 0; --i) {
    if (self.held[i] != mutex) continue;
    self.held[i] = self.held[--self.heldCount];
    break;
  }
  return ORIGINAL(pthread_mutex_unlock)(mutex);
}

typedef struct {
  void* (*run)(void*);
  void* argument;
} Start;

static void* runAsRuntimes(void* start) {
  self.isRuntimes = true;
  return ((Start*)start)->run(((Start*)start)->argument);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                   void* argument) {
  if (!isInRuntime(__builtin_return_address(0)))
    return ORIGINAL(pthread_create)(thread, attributes, run, argument);
  // These are not on the heap, which the runtime may be tracking.
  static Start starts[kStartSlots];
  static atomic_uint started;
  Start* start = &starts[started++ % kStartSlots];
  *start = (Start){run, argument};
  return ORIGINAL(pthread_create)(thread, attributes, runAsRuntimes, start);
}

pid_t fork(void) {
  const pid_t child = ORIGINAL(fork)();
  if (child == 0) {
    isForkedChild = true;
    // A child may make its locks anew instead of unlocking them.
    self.heldCount = 0;
  }
  return child;
}

void exit(int status) {
  self.isExiting = true;
  ORIGINAL(exit)(status);
  abort();
}

void spyBeginExit(void) {
  self.isExiting = true;
}

void spyOnStepPath(int change) {
  self.stepDepth += change;
}

void spyExpectNoLock(const char* where) {
  self.lockFreeZone = where;
}

// A program that takes its steps through the API need not know of the spy.
#define WATCH_STEP(name, Argument) \
  void name(Argument argument) {   \
    ++self.stepDepth;              \
    ORIGINAL(name)(argument);      \
    --self.stepDepth;              \
  }

WATCH_STEP(autoprof_step_end, autoprof_token)
WATCH_STEP(autoprof_next_step, const char*)
WATCH_STEP(autoprof_finish_step, const char*)
// NOLINTEND(bugprone-macro-parentheses)

autoprof_token autoprof_step_begin(const char* kind) {
  ++self.stepDepth;
  const autoprof_token step = ORIGINAL(autoprof_step_begin)(kind);
  --self.stepDepth;
  return step;
}
