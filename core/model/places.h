// Where a thread was, as a node in the tree of calls.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "model/events.h"

namespace autoprof {

using PlaceId = uint32_t;
/// Outside all ranges.
constexpr PlaceId kNowhere = 0;

struct Place {
  /// What the thread does there, as far as names tell.
  enum class Role : uint8_t { Work, Input, Collective, Barrier, Launch, Copy, Sync, OtherCall };

  const RangeType* type = nullptr;
  PlaceId parent = kNowhere;
  /// The place under whose name its time is shown. A launch, for one, is shown as its operator.
  PlaceId shownAs = kNowhere;
  uint16_t depth = 0;
  Role role = Role::Work;

  bool isApiCall() const { return role >= Role::Launch; }
};

/// Numbers the chains of calls. Past its limits, a callee counts as its caller.
class Places {
 public:
  explicit Places(bool hasRanks = false) : hasRanks_(hasRanks) {}

  PlaceId enter(PlaceId caller, const RangeType& type) {
    if (type.index < types_.size()) {
      const TypeFacts& facts = types_[type.index];
      if (facts.lastPlace != kNowhere && facts.lastCaller == caller) return facts.lastPlace;
    }
    return lookUp(caller, type);
  }

  bool hasRanks() const { return hasRanks_; }
  const Place& operator[](PlaceId id) const { return places_[id]; }

 private:
  struct TypeFacts {
    PlaceId lastCaller = kNowhere;
    PlaceId lastPlace = kNowhere;
    Place::Role role = Place::Role::Work;
    bool isKnown = false;
  };

  PlaceId lookUp(PlaceId caller, const RangeType& type);
  PlaceId add(PlaceId caller, const RangeType& type, Place::Role role);

  bool hasRanks_;
  std::vector<Place> places_{Place()};
  std::vector<TypeFacts> types_;
  std::unordered_map<uint64_t, PlaceId> callees_;
};

}  // namespace autoprof
