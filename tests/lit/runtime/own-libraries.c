// The program exports a function of its own under the name of each C++ function in the runtime,
// fmt's among them, and of zlib's, as one with other versions of those libraries would. None is
// called.
// NO-SANITIZERS: they replace parts of the C++ library themselves
// RUN: nm %lib-dir/libautoprof_rt.so | awk '$(NF-1) ~ /^[tTwWU]$/ && $NF ~ /^_Z[A-Za-z0-9_]*(@|$)/ { sub(/@.*/, "", $NF); print "OWN(" $NF ")" }' | sort -u > %t.inc
// RUN: grep -q _ZN3fmt %t.inc
// A runtime that is built without ISA-L shares the process's zlib, whose interface never changes.
// RUN: %build-c %s -rdynamic -DNAMES='"%t.inc"' %if isal %{ -DOWN_ZLIB %}
// RUN: %profile AUTOPROF_STEPS=all %t && %show-trace %t.out | FileCheck %s
// CHECK: main
#include <autoprof/autoprof.h>
#include <stdlib.h>

void otherVersion(void) {
  abort();
}

#define OWN(name) void name(void) __attribute__((alias("otherVersion")));
#ifdef NAMES
#include NAMES
#endif
#ifdef OWN_ZLIB
OWN(deflateInit2_)
OWN(deflate)
OWN(deflateEnd)
OWN(crc32)
OWN(adler32)
#endif

AUTOPROF_RANGE int main(void) {}
