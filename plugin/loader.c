// libautoprof.so: opens the build of the plugin that fits the Clang it was loaded into.
// Any other build would crash that Clang, so this file depends on nothing of LLVM.

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((noreturn, format(printf, 1, 2))) static void fail(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("autoprof: error: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  _exit(1);
}

static unsigned numberAfter(const char* text, const char* prefix) {
  const char* found = strstr(text, prefix);
  return found ? (unsigned)strtoul(found + strlen(prefix), NULL, 10) : 0;
}

static int majorOfLibrary(struct dl_phdr_info* library, size_t size, void* unused) {
  (void)size;
  (void)unused;
  const unsigned major = numberAfter(library->dlpi_name, "/libLLVM-");
  return (int)(major ? major : numberAfter(library->dlpi_name, "/libclang-cpp.so."));
}

static unsigned majorOfProgram(void) {
  char path[PATH_MAX];
  return realpath("/proc/self/exe", path) ? numberAfter(strrchr(path, '/'), "/clang-") : 0;
}

static unsigned clangMajor(void) {
  unsigned major = 0;
  void (*getVersion)(unsigned*, unsigned*, unsigned*) = dlsym(RTLD_DEFAULT, "LLVMGetVersion");
  if (getVersion) getVersion(&major, NULL, NULL);
  // That function came with LLVM 16, and a statically linked Clang may leave it out.
  if (!major) major = (unsigned)dl_iterate_phdr(majorOfLibrary, NULL);
  return major ? major : majorOfProgram();
}

__attribute__((constructor)) static void loadPlugin(void) {
  const unsigned major = clangMajor();
  if (!major) {
    fail(
        "libautoprof.so is a Clang plugin, and this program is not Clang; "
        "compile with clang or clang++, or drop -fplugin");
  }

  Dl_info self;
  char folder[PATH_MAX];
  if (!dladdr((void*)loadPlugin, &self) || !realpath(self.dli_fname, folder))
    fail("libautoprof.so cannot find its own folder; give -fplugin= an absolute path");
  *strrchr(folder, '/') = '\0';

  char path[PATH_MAX + 64];
  snprintf(path, sizeof path, "%s/libautoprof-clang%u.so", folder, major);
  if (access(path, F_OK) != 0) {
    fail(
        "there is no plugin for Clang %u: %s is missing (autoprof was built for Clang %s); "
        "build autoprof with -DAUTOPROF_CLANG=%u",
        major, path, AUTOPROF_BUILT_FOR, major);
  }
  if (!dlopen(path, RTLD_NOW)) {
    fail(
        "the plugin does not fit this build of Clang %u: %s; build autoprof with this Clang on "
        "PATH",
        major, dlerror());
  }
}
