/* What libautoprof_exit.so and the runtime share. They are built and installed together. */
#ifndef AUTOPROF_EXIT_HOOK_H
#define AUTOPROF_EXIT_HOOK_H

#ifdef __cplusplus
extern "C" {
#endif

/* The hook is called first thing in _exit and _Exit. */
__attribute__((visibility("default"))) void autoprof_set_exit_hook_v1(void (*hook)(int status));

#ifdef __cplusplus
}
#endif

#endif
