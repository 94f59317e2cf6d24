/* The attributes as macros that are empty without the plugin, on any compiler. */
#ifndef AUTOPROF_ATTRIBUTES_H
#define AUTOPROF_ATTRIBUTES_H

/* The plugin answers this pragma by defining __AUTOPROF__, also when Clang only preprocesses. */
#if defined(__clang__) && !defined(AUTOPROF_DISABLE)
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunknown-pragmas"
#pragma autoprof
#pragma clang diagnostic pop
#endif

#if defined(__AUTOPROF__) && !defined(AUTOPROF_DISABLE)
#define AUTOPROF_ATTRIBUTE(attribute) __attribute__((attribute))
#else
#define AUTOPROF_ATTRIBUTE(attribute)
#endif

#define AUTOPROF_RANGE AUTOPROF_ATTRIBUTE(autoprof_range)
#define AUTOPROF_RANGE_NAMED(name) AUTOPROF_ATTRIBUTE(autoprof_range(name))
#define AUTOPROF_STEP AUTOPROF_ATTRIBUTE(autoprof_step)
#define AUTOPROF_STEP_NAMED(kind) AUTOPROF_ATTRIBUTE(autoprof_step(kind))
#define AUTOPROF_CAPTURE AUTOPROF_ATTRIBUTE(autoprof_capture)
#define AUTOPROF_CAPTURE_NAMED(name) AUTOPROF_ATTRIBUTE(autoprof_capture(name))
#define AUTOPROF_SKIP AUTOPROF_ATTRIBUTE(autoprof_skip)

#endif
