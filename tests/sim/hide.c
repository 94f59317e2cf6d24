/* An LD_AUDIT library that makes a machine look as if it lacked some libraries: no file can be
 * loaded whose name starts with $CUDASIM_HIDE. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(readability-*): the loader fixes these signatures. */
unsigned la_version(unsigned version) {
  return version;
}

char* la_objsearch(const char* path, uintptr_t* cookie, unsigned flag) {
  (void)cookie;
  (void)flag;
  const char* hidden = getenv("CUDASIM_HIDE");
  return hidden && strncmp(basename(path), hidden, strlen(hidden)) == 0 ? NULL : (char*)path;
}
/* NOLINTEND(readability-*) */
