// The code that the plugin adds to every executable and shared library that it instruments.
//
// It needs only libc, so the program links and runs where autoprof is absent. Its bitcode serves
// every 64-bit Linux target, so it must not depend on the processor. The linker keeps one copy from
// all of a module's objects: change the version in the names if copies could no longer be mixed.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "autoprof/abi.h"

// The plugin refers to these functions, and the oldest Clang that compiles them has no nullptr.
// NOLINTBEGIN(misc-use-internal-linkage,modernize-use-nullptr)

#pragma weak autoprof_attach_v1
#pragma weak autoprof_detach_v1
// Strong references would need -ldl before glibc 2.34, and would warn under -static.
#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlerror

#define RESERVED_NAME(name) __asm__("__autoprof_" name "_v1")

typedef void (*ModuleFunction)(autoprof_module*);

autoprof_module thisModule RESERVED_NAME("module");
void start(const char* runtimeBesidePlugin, const char* rules) RESERVED_NAME("start");
void stop(void) RESERVED_NAME("stop");

// Shared by the process's modules, so that only the first of them warns.
__attribute__((weak)) bool hasWarned RESERVED_NAME("warned");

static bool hasStarted;
static ModuleFunction detach;

static bool isProfilingRequested(void) {
  static const char kPrefixes[][40] = {
      "AUTOPROF_", "NVTX_INJECTION64_PATH=", "NSYS_PROFILING_SESSION_ID=",
      "NV_NSIGHT_INJECTION_TRANSPORT_TYPE=", "NV_COMPUTE_PROFILER_PERFWORKS_DIR="};
  for (char** variable = environ; variable && *variable; ++variable) {
    for (size_t i = 0; i < sizeof kPrefixes / sizeof *kPrefixes; ++i) {
      if (strncmp(*variable, kPrefixes[i], strlen(kPrefixes[i])) != 0) continue;
      const char* equals = strchr(*variable, '=');
      if (equals && equals[1]) return true;
    }
  }
  return false;
}

static int findRuntime(struct dl_phdr_info* library, size_t size, void* path) {
  (void)size;
  if (!strstr(library->dlpi_name, "libautoprof_rt.so")) return 0;
  *(const char**)path = library->dlpi_name;
  return 1;
}

// Each format takes at most one string.
static void warn(const char* format, const char* detail) {
  if (!hasWarned) dprintf(STDERR_FILENO, format, detail);
}

static void* openRuntime(const char* path) {
  return dlopen(path, RTLD_NOW | RTLD_NODELETE);
}

// Copies the path without the blanks and quotes around it. Returns whether there is one.
static bool readChosenPath(char path[PATH_MAX]) {
  static const char kPadding[] = " \t\r\n\"'";
  const char* text = getenv("AUTOPROF_RUNTIME");
  if (!text) return false;
  text += strspn(text, kPadding);
  size_t length = strnlen(text, PATH_MAX - 1);
  while (length > 0 && strchr(kPadding, text[length - 1])) --length;
  memcpy(path, text, length);
  path[length] = '\0';
  return length > 0;
}

// Not inlined, so that an idle start needs no room on the stack for the path.
__attribute__((noinline)) static void* loadRuntime(const char* besidePlugin) {
  // A static program has no dynamic loader, and would crash with the second libc that dlopen
  // brings.
  if (!dlopen || !getauxval(AT_BASE)) {
    warn(
        "autoprof: not profiling, since this program cannot load libraries; link it with "
        "-lautoprof_rt, and without -static\n",
        NULL);
    hasWarned = true;
    return NULL;
  }
  char chosen[PATH_MAX];
  const bool isChosen = readChosenPath(chosen);
  void* runtime = isChosen ? openRuntime(chosen) : NULL;
  if (runtime) return runtime;
  if (isChosen) {
    warn(
        "autoprof: ignoring AUTOPROF_RUNTIME: %s; unset it, or set it to the path "
        "of " AUTOPROF_RUNTIME_SONAME "\n",
        dlerror());
  }

  runtime = openRuntime(besidePlugin);
  if (!runtime) runtime = openRuntime(AUTOPROF_RUNTIME_SONAME);
  if (!runtime) {
    warn(
        "autoprof: not profiling, since the runtime cannot be loaded: %s; set AUTOPROF_RUNTIME to "
        "the path of " AUTOPROF_RUNTIME_SONAME "\n",
        dlerror());
  }
  if (isChosen || !runtime) hasWarned = true;
  return runtime;
}

static void attach(const char* runtimeBesidePlugin) {
  if (autoprof_attach_v1) {
    detach = autoprof_detach_v1;
    autoprof_attach_v1(&thisModule);
    return;
  }

  // Looking at the loaded libraries costs an idle program no system call, unlike RTLD_NOLOAD.
  const char* loaded = NULL;
  dl_iterate_phdr(findRuntime, (void*)&loaded);
  void* runtime = loaded && dlopen ? openRuntime(loaded) : NULL;
  if (!runtime && isProfilingRequested()) runtime = loadRuntime(runtimeBesidePlugin);
  if (!runtime) return;

  const ModuleFunction attachLoaded = (ModuleFunction)dlsym(runtime, "autoprof_attach_v1");
  if (!attachLoaded) {
    warn(
        "autoprof: not profiling, since the runtime does not fit this program: %s; set "
        "AUTOPROF_RUNTIME to the runtime that came with the plugin\n",
        dlerror());
    hasWarned = true;
    return;
  }
  detach = (ModuleFunction)dlsym(runtime, "autoprof_detach_v1");
  attachLoaded(&thisModule);
}

// Runs once for each set of rules that the module's files were compiled with.
void start(const char* runtimeBesidePlugin, const char* rules) {
  const int savedErrno = errno;
  if (!hasStarted && !getauxval(AT_SECURE)) attach(runtimeBesidePlugin);
  hasStarted = true;
  if (*rules && thisModule.declare_rules) thisModule.declare_rules(rules);
  errno = savedErrno;
}

void stop(void) {
  if (detach) detach(&thisModule);
  detach = NULL;
}

// What the functions that the plugin writes for each type call to report their findings.

#define HELPER __attribute__((always_inline))

void giveDims(autoprof_describer* describer, const int64_t* dims, size_t count)
    RESERVED_NAME("dims");
void giveValue(autoprof_describer* describer, int64_t value, int isUnsigned) RESERVED_NAME("value");
void giveLabel(autoprof_describer* describer, const char* text, size_t length)
    RESERVED_NAME("label");
void giveCLabel(autoprof_describer* describer, const char* text) RESERVED_NAME("c_label");

HELPER void giveDims(autoprof_describer* describer, const int64_t* dims, size_t count) {
  describer->dims(describer, dims, count);
}

HELPER void giveValue(autoprof_describer* describer, int64_t value, int isUnsigned) {
  describer->value(describer, value, isUnsigned);
}

HELPER void giveLabel(autoprof_describer* describer, const char* text, size_t length) {
  if (text) describer->label(describer, text, length);
}

HELPER void giveCLabel(autoprof_describer* describer, const char* text) {
  if (text) describer->label(describer, text, strlen(text));
}

// NOLINTEND(misc-use-internal-linkage,modernize-use-nullptr)
