// Linked into a program, this makes the runtime's calls to the system fail, and nobody else's. It
// rewrites the runtime's table of imports before any constructor runs, so start-up is included.
//
// FAULT_COUNTS names a file of zeros, in which the process and its children count their calls.
// FAULT is "KIND FIRST LAST": the calls of that kind with those numbers fail. The first is 1.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "require.h"

// inject.py lists these in the same order. Every call counts as `Any` too.
typedef enum { Thread, Map, Allocation, Open, Write, Any, KindCount } Kind;

static atomic_long* counts;
static long faultKind = -1, firstFault, lastFault;

static bool fails(Kind kind) {
  const long ofKind = ++counts[kind];
  const long ofAny = ++counts[Any];
  const long number = faultKind == Any ? ofAny : ofKind;
  if ((faultKind != kind && faultKind != Any) || number < firstFault || number > lastFault)
    return false;
  static const int kErrors[KindCount] = {EAGAIN, ENOMEM, ENOMEM, EMFILE, ENOSPC};
  errno = kErrors[kind];
  return true;
}

// Each is a function's name, its kind, and what it returns when it fails.
// clang-format off
#define FUNCTIONS(X) \
  X(pthread_create, Thread, EAGAIN) X(posix_spawn, Thread, EAGAIN) X(posix_spawnp, Thread, EAGAIN) \
  X(clone, Thread, -1) X(fork, Thread, -1) \
  X(mmap, Map, -1) X(mmap64, Map, -1) X(mremap, Map, -1) X(mprotect, Map, -1) \
  X(malloc, Allocation, 0) X(calloc, Allocation, 0) X(realloc, Allocation, 0) \
  X(aligned_alloc, Allocation, 0) X(posix_memalign, Allocation, ENOMEM) X(strdup, Allocation, 0) \
  X(open, Open, -1) X(open64, Open, -1) X(openat, Open, -1) X(openat64, Open, -1) \
  X(fopen, Open, 0) X(fopen64, Open, 0) X(opendir, Open, 0) X(fdopendir, Open, 0) \
  X(mkdir, Open, -1) X(mkdirat, Open, -1) X(memfd_create, Open, -1) X(eventfd, Open, -1) \
  X(pipe, Open, -1) X(pipe2, Open, -1) X(socket, Open, -1) X(socketpair, Open, -1) \
  X(bind, Open, -1) X(accept4, Open, -1) \
  X(write, Write, -1) X(writev, Write, -1) X(pwrite, Write, -1) X(pwrite64, Write, -1) \
  X(send, Write, -1) X(sendto, Write, -1) X(sendmsg, Write, -1) X(ftruncate, Write, -1) \
  X(fallocate, Write, -1) X(posix_fallocate, Write, ENOSPC) \
  X(rename, Write, -1) X(renameat2, Write, -1) X(link, Write, -1) X(linkat, Write, -1)
// clang-format on

// All of them take at most seven integers or pointers, so one signature serves.
typedef long (*Function)(long, ...);
#define WRAP(name, kind, failure)                                                      \
  static Function original_##name;                                                     \
  static long wrapped_##name(long a, long b, long c, long d, long e, long f, long g) { \
    return fails(kind) ? (failure) : original_##name(a, b, c, d, e, f, g);             \
  }
FUNCTIONS(WRAP)

static Function original_syscall;
static long wrapped_syscall(long number, long a, long b, long c, long d, long e, long f) {
  const bool isFailed = ((number == SYS_clone || number == SYS_clone3) && fails(Thread)) ||
                        (number == SYS_mmap && fails(Map)) ||
                        ((number == SYS_openat || number == SYS_memfd_create) && fails(Open)) ||
                        ((number == SYS_write || number == SYS_writev) && fails(Write));
  return isFailed ? -1 : original_syscall(number, a, b, c, d, e, f);
}

static void redirect(const char* name, Function* slot) {
#define ENTRY(name, ...) {#name, &original_##name, (Function)wrapped_##name},
  static const struct {
    const char* name;
    Function* original;
    Function wrapped;
  } kEntries[] = {FUNCTIONS(ENTRY) ENTRY(syscall, none)};
  for (size_t i = 0; i < sizeof kEntries / sizeof *kEntries; ++i) {
    if (strcmp(name, kEntries[i].name) != 0) continue;
    const size_t page = getpagesize();
    REQUIRE(mprotect((char*)slot - (size_t)slot % page, page, PROT_READ | PROT_WRITE) == 0);
    *kEntries[i].original = *slot;
    *slot = kEntries[i].wrapped;
  }
}

static size_t dynamicValue(const struct link_map* library, long tag) {
  for (const ElfW(Dyn)* entry = library->l_ld; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag) return entry->d_un.d_val;
  return 0;
}

static void redirectAll(const struct link_map* library, long tableTag, long sizeTag) {
  const ElfW(Sym)* symbols = (const ElfW(Sym)*)dynamicValue(library, DT_SYMTAB);
  const char* names = (const char*)dynamicValue(library, DT_STRTAB);
  const ElfW(Rela)* table = (const ElfW(Rela)*)dynamicValue(library, tableTag);
  for (size_t i = 0; table && symbols && i < dynamicValue(library, sizeTag) / sizeof *table; ++i) {
    const size_t symbol = ELF64_R_SYM(table[i].r_info);
    if (symbol != 0)
      redirect(names + symbols[symbol].st_name, (Function*)(library->l_addr + table[i].r_offset));
  }
}

// getenv does not work this early.
static char* variable(char** environment, const char* prefix) {
  for (; *environment; ++environment)
    if (strncmp(*environment, prefix, strlen(prefix)) == 0) return *environment + strlen(prefix);
  return NULL;
}

static void install(int argc, char** argv, char** environment) {
  const char* path = variable(environment, "FAULT_COUNTS=");
  if (!path) return;
  const int file = open(path, O_RDWR);
  counts = mmap(NULL, KindCount * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  REQUIRE(counts != MAP_FAILED && close(file) == 0);
  char* fault = variable(environment, "FAULT=");
  if (fault) {
    faultKind = strtol(fault, &fault, 10);
    firstFault = strtol(fault, &fault, 10);
    lastFault = strtol(fault, &fault, 10);
  }
  for (const struct link_map* library = _r_debug.r_map; library; library = library->l_next) {
    if (!strstr(library->l_name, "libautoprof_rt.so")) continue;
    redirectAll(library, DT_JMPREL, DT_PLTRELSZ);
    redirectAll(library, DT_RELA, DT_RELASZ);
  }
}

typedef void (*Initializer)(int, char**, char**);
__attribute__((section(".preinit_array"), used)) static const Initializer kInstall = install;
