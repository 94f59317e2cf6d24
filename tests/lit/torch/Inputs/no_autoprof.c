// Stands in for the runtime, so that train.cpp is compiled once for a program that does without.
#include "autoprof/autoprof.h"

void autoprof_next_step(const char* kind) {
  (void)kind;
}

void autoprof_range_push(const char* name) {
  (void)name;
}

void autoprof_range_pop(void) {}
