/* For describers: functions `(const T*, autoprof_describer*)` that tell autoprof about an argument.
 * Nothing here needs a library. */
#ifndef AUTOPROF_DESCRIBE_H
#define AUTOPROF_DESCRIBE_H

#include <string.h> /* NOLINT(modernize-deprecated-headers): also C */

#include "abi.h"

/* Gives the argument's dimensions, outermost first. */
static __inline__ void autoprof_describe_dims(autoprof_describer* describer, const int64_t* dims,
                                              size_t count) {
  describer->dims(describer, dims, count);
}

/* Labels the range, as in `dispatch[matmul]`. The first label given wins. */
static __inline__ void autoprof_describe_label(autoprof_describer* describer, const char* label) {
  if (label) describer->label(describer, label, strlen(label));
}

/* Sets the kind of the step whose function takes this argument. */
static __inline__ void autoprof_describe_kind(autoprof_describer* describer, const char* kind) {
  if (kind) describer->kind(describer, kind, strlen(kind));
}

#endif
