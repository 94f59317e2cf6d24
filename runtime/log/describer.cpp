#include "log/describer.h"

#include <atomic>

#include "log/scope.h"

namespace autoprof {
namespace {

std::atomic<bool> shapesSeen{false};
std::atomic<uint32_t> addressEra{1};

/// Returns whether the text had to be cut.
template <class Text>
bool keepFirst(Text& kept, const char* text, size_t length) {
  return text && kept.view().empty() && !kept.assign({text, length});
}

[[gnu::noinline]] SiteId siteOfParameter(const char* name, const char* type) noexcept {
  const ErrnoGuard errnoGuard;
  autoprof_site site{0, AUTOPROF_SITE_RANGE, name, type, nullptr, 0};
  return resolveSite(site).id;
}

}  // namespace

Describer::Describer() : autoprof_describer{} {
  parameter = addParameter;
  dims = [](autoprof_describer* self, const int64_t* sizes, size_t count) {
    if (self->wants_shapes) from(self).shapes_.addDims(sizes, sizes ? count : 0);
  };
  value = [](autoprof_describer* self, int64_t number, int isUnsigned) {
    if (self->wants_shapes) from(self).shapes_.addValue(number, isUnsigned != 0);
  };
  label = [](autoprof_describer* self, const char* text, size_t length) {
    from(self).textCut_ |= keepFirst(from(self).label_, text, length);
  };
  kind = [](autoprof_describer* self, const char* text, size_t length) {
    from(self).textCut_ |= keepFirst(from(self).kind_, text, length);
  };
}

void Describer::addParameter(autoprof_describer* base, const char* name, const char* type) {
  Describer& self = from(base);
  if (!self.wants_shapes) return;
  const auto hash = reinterpret_cast<uintptr_t>(name) + 31 * reinterpret_cast<uintptr_t>(type);
  KnownParameter& known = self.known_[hash % self.known_.size()];
  if (known.name == name && known.type == type &&
      known.era == addressEra.load(std::memory_order_relaxed)) {
    self.shapes_.addParameter(known.site);
  } else {
    self.addNewParameter(known, name, type);
  }
}

[[gnu::noinline]] void Describer::addNewParameter(KnownParameter& place, const char* name,
                                                  const char* type) {
  place = {name, type, withCancelDeferred<siteOfParameter>(name, type), addressEra};
  shapes_.addParameter(place.site);
  if (!anyShapesSeen()) shapesSeen = true;
}

void Describer::forgetAddresses() {
  ++addressEra;
}

bool Describer::anyShapesSeen() {
  return shapesSeen.load(std::memory_order_relaxed);
}

}  // namespace autoprof
