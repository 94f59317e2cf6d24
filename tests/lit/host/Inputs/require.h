#pragma once

#include <stdio.h>
#include <unistd.h>

// Ends the program with status 1 unless the condition holds, without running exit handlers.
#define REQUIRE(condition) \
  ((condition) ? (void)0   \
               : (dprintf(2, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), _exit(1)))
