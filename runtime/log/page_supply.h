// Huge pages for the log, touched ahead of need on a spare core. The first touch of one takes from
// 50 microseconds to, in some virtual machines, several milliseconds.
#pragma once

#include <cstddef>

namespace autoprof {

/// Starts the thread that touches pages, unless it is running. It ends by itself when it has had
/// nothing to do for a second. Not for signal handlers, unlike the functions below.
void startPageSupply();

/// Asks that this many pages in all, taken ones included, be ready soon.
void wantPages(size_t total);

/// A touched page if one is ready, else a fresh one, else null. One caller at a time.
void* takePage();

void resetPageSupplyInChild();

}  // namespace autoprof
