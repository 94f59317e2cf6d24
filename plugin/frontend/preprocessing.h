// What the preprocessor needs to know, whether it runs inside the compiler or alone, as `-E`.
#pragma once

#include <clang/Lex/Preprocessor.h>

#include "frontend/rules.h"

namespace autoprof {

/// Puts the list files into the dependency file, if one is being written.
void addListDependencies(clang::Preprocessor& preprocessor, const Rules& rules);

}  // namespace autoprof
