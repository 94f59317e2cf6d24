// Whatever the disk does, the program computes its result, no part of a file is left, and a failure
// is told once. The program stands in for the disk by defining `write`.
// REQUIRES: thorough
// RUN: %build-c %s -Wl,--export-dynamic-symbol=write
// DEFINE: %{run} = rm -rf %t.out %t.own* && %profile AUTOPROF_QUIET=1 AUTOPROF_STEPS=1,3,5 timeout 300 %t
// DEFINE: %{says} = 2>&1 | FileCheck %s --match-full-lines --implicit-check-not={{.}} --check-prefixes
// DEFINE: %{holds} = %show-trace %t.out --collapse | grep -c 'work x20000' | grep -x
//
// RUN: %{run} full %{says}=FULL,RESULT
// RUN: %{holds} 1 && find %t.out -type f | count 2
// FULL: autoprof: cannot write "{{.*}}-step-3/rank0.{{.*}}.gz": No space left on device; set dir to a folder with room, as in AUTOPROF_DIR="/tmp/traces"; profiling stops here, and the program goes on
//
// Past the limit on a file's size the kernel sends SIGXFSZ, also for a message to stderr.
// RUN: %{run} limited %{says}=LIMITED,RESULT
// RUN: %{holds} 1 && find %t.out -type f | count 2
// LIMITED: autoprof: cannot write {{.*}}: File too large; {{.*}}
// RUN: rm -rf %t.out && %profile AUTOPROF_STEPS=3 %t limited 2>%t.err | FileCheck %s --check-prefix=RESULT
//
// The first write returns only after the last step.
// RUN: %{run} stalled %{says}=RESULT
// RUN: %{holds} 3
//
// A folder that is removed between windows is made again; during a write, that is a failure.
// RUN: %{run} removed-between %{says}=RESULT
// RUN: %{holds} 2
// RUN: %{run} removed-during %{says}=REMOVED,RESULT
// REMOVED: autoprof: cannot write {{.*}}: No such file or directory; {{.*}}
//
// The program closes every descriptor after each write, and opens its own file under their numbers.
// RUN: %{run} closes %t.own %{says}=RESULT
// RUN: %{holds} 3 && count 0 < %t.own
//
// RESULT: result 140000
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <autoprof/autoprof.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static char** _Atomic arguments;
static atomic_int firstWindowIsSaved;
static atomic_int stepsAreDone;
static atomic_int writes;
static int result;

static int is(const char* trouble) {
  return strcmp(arguments[1], trouble) == 0;
}

static int removeOne(const char* path, const struct stat* status, int type, struct FTW* place) {
  return remove(path);
}

static void removeFolder(void) {
  nftw(getenv("AUTOPROF_DIR"), removeOne, 8, FTW_DEPTH | FTW_PHYS);
}

static void replaceDescriptors(int highest) {
  closefrom(3);
  while (open(arguments[2], O_WRONLY | O_CREAT, 0600) < highest) {
  }
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  if (descriptor <= STDERR_FILENO || !arguments) return syscall(SYS_write, descriptor, bytes, size);
  if (is("full") && firstWindowIsSaved && ++writes > 1) {
    errno = ENOSPC;
    return -1;
  }
  while (is("stalled") && !stepsAreDone) usleep(1000);
  if (is("removed-during") && firstWindowIsSaved) removeFolder();
  // A write may take less than it is given.
  const ssize_t written = syscall(SYS_write, descriptor, bytes, size < 20000 ? size : 20000);
  if (is("closes")) replaceDescriptors(descriptor);
  return written;
}

AUTOPROF_RANGE static void work(void) {
  ++result;
}

AUTOPROF_STEP static void step(void) {
  for (int i = 0; i < 20000; ++i) work();
}

int main(int argc, char** argv) {
  arguments = argv;
  step();
  step();
  if (!is("stalled")) autoprof_flush();
  firstWindowIsSaved = 1;
  if (is("removed-between")) removeFolder();
  if (is("limited")) setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, 10});
  for (int i = 2; i < 7; ++i) step();
  stepsAreDone = 1;
  autoprof_flush();
  printf("result %d\n", result);
}
