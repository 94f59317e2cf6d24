// What a program can tell the spy. The functions are null where it is not preloaded.
#pragma once

// This thread enters (1) or leaves (-1) code in which the plugin or NVTX begins or ends a step.
__attribute__((weak)) void spyOnStepPath(int change);

// This thread is about to call _exit, where the runtime may come before the spy.
__attribute__((weak)) void spyBeginExit(void);

// This thread must take no lock until it passes null. The text says where it is.
__attribute__((weak)) void spyExpectNoLock(const char* where);
