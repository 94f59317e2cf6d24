// What the callbacks of NVTX's core and of its payload extension share.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <string_view>
#include <type_traits>

#include "log/recorder.h"
#include "log/scope.h"
#include "support/mutex.h"

namespace autoprof::nvtx {

/// Runs the body of an event's callback, if this thread may record.
template <class Body>
std::invoke_result_t<Body> callback(Body&& body) noexcept {
  return guarded([&] { return mayRecord() ? body() : std::invoke_result_t<Body>(); });
}

/// Callers keep handles, so even a thread that records nothing gets good ones.
template <class Body>
std::invoke_result_t<Body> registration(Body&& body) noexcept {
  return guarded(
      [&] { return CriticalSection::isEntered() ? std::invoke_result_t<Body>() : body(); });
}

/// A domain's or a registered string's handle is the address of the site with that name.
template <class Handle>
Handle handleFor(std::string_view name) {
  return reinterpret_cast<Handle>(const_cast<Site*>(&siteNamed(name)));
}

inline std::string_view textOf(nvtxStringHandle_t string) {
  return string ? reinterpret_cast<const Site*>(string)->name : "";
}

inline std::string_view textOf(const char* text) {
  return text ? text : "";
}

inline Domain domainOf(nvtxDomainHandle_t domain) {
  // Not a guarded static: a fork in the middle of its initialisation would hang the child.
  static std::atomic<Domain> defaultDomain{0};
  if (domain) return reinterpret_cast<const Site*>(domain)->id;
  if (defaultDomain.load(std::memory_order_relaxed) == 0) defaultDomain = siteNamed("").id;
  return defaultDomain.load(std::memory_order_relaxed);
}

/// What pushes and pops return: the same as with no tool, so that the host sees no change.
constexpr int kNoDepth = -2;

}  // namespace autoprof::nvtx
