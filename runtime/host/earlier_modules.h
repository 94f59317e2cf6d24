// A module's constructor attaches it only if the runtime is there, or a variable asks for it. A
// Python program may import an extension first, and the package much later.
#pragma once

namespace autoprof {

/// Attaches each instrumented module that has missed the runtime, or says why it cannot. Those are
/// then never unloaded. It calls the loader, and needs a RuntimeScope.
void attachEarlierModules();

}  // namespace autoprof
