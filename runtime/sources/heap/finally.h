#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/// Calls `cleanup` as `body` returns or throws. It is in C, whose unwinding needs no C++ library.
__attribute__((visibility("hidden"))) void autoprofTryFinally(void (*body)(void*),
                                                              void (*cleanup)(void*),
                                                              void* context);

#ifdef __cplusplus
}
#endif
