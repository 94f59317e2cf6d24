// A bare CUPTI client that prints what it is told, so that the real library's behaviour can be
// read.
#pragma once

#include <cupti.h>

#include <atomic>

namespace spy {

extern std::atomic<bool> printing;
extern std::atomic<int> buffersOut;
extern std::atomic<int> finishedKernels;

void subscribe();
void unsubscribe();
// Every callback of the driver, the runtime and their resources.
void followEverything(bool on);
// Only what an idle profiler needs: contexts, graph nodes and the edges of stream captures.
void followGraphs();
void enableKinds();
void enableMemoryKinds();
void disableKinds();

}  // namespace spy

// Runs a call and prints it with its result, which is 0 for success in all of CUDA's libraries.
#define SHOW(call) std::printf("%s -> %d\n", #call, static_cast<int>(call))
