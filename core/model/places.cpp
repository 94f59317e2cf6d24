#include "model/places.h"

#include <utility>

#include "model/purpose.h"
#include "model/pytorch.h"

namespace autoprof {
namespace {

using Role = Place::Role;

constexpr size_t kMostPlaces = 100'000;
constexpr uint16_t kDeepestPlace = 128;

Role roleOf(const RangeType& type, bool hasRanks) {
  const Purpose purpose = purposeOf(type.name, type.category);
  if (isApiCall(type.category)) {
    if (type.name.find("Memcpy") != std::string_view::npos) return Role::Copy;
    if (purpose == Purpose::GpuSync) return Role::Sync;
    return purpose == Purpose::GpuQueue ? Role::Launch : Role::OtherCall;
  }
  if (isPythonFrame(type)) {
    // A frame's name holds a path, whose words may say anything.
    const bool isOfLoader = type.name.find("utils/data/dataloader.py") != std::string_view::npos;
    return isOfLoader ? Role::Input : Role::Work;
  }
  if (purpose == Purpose::Input) return Role::Input;
  if (purpose != Purpose::Collective) return Role::Work;
  if (isOfCollectiveLibrary(type.name)) return Role::Collective;
  if (isBarrier(type.name)) return Role::Barrier;
  // In a process that has no peers, a function of such a name does work of its own.
  return hasRanks ? Role::Collective : Role::Work;
}

}  // namespace

PlaceId Places::lookUp(PlaceId caller, const RangeType& type) {
  if (type.index >= types_.size()) types_.resize(type.index + 1);
  TypeFacts& facts = types_[type.index];
  if (!std::exchange(facts.isKnown, true)) facts.role = roleOf(type, hasRanks_);

  const Place& outer = places_[caller];
  const bool isTooDeep = outer.depth >= kDeepestPlace && !isApiCall(type.category);
  if (outer.type == &type || outer.isApiCall() || isTooDeep) return caller;
  // The budget needs the roles however many places there are, so they then go below the root.
  if (places_.size() >= kMostPlaces && facts.role != Role::Work) caller = kNowhere;
  const uint64_t key = uint64_t{caller} << 32U | type.index;
  auto known = callees_.find(key);
  if (known == callees_.end()) {
    if (places_.size() >= kMostPlaces && facts.role == Role::Work) return caller;
    known = callees_.emplace(key, add(caller, type, facts.role)).first;
  }
  facts.lastCaller = caller;
  return facts.lastPlace = known->second;
}

PlaceId Places::add(PlaceId caller, const RangeType& type, Role role) {
  const auto id = static_cast<PlaceId>(places_.size());
  const Place outer = places_[caller];
  Place place{&type, caller, id, static_cast<uint16_t>(outer.depth + 1), role};
  if (role == Role::Launch || role == Role::Copy || (isPythonFrame(type) && role == Role::Work))
    place.shownAs = outer.shownAs;
  if (outer.role != Role::Work && !place.isApiCall() && type.category != Category::Step) {
    // What a loader or a collective calls is a part of it.
    const bool namesItBetter =
        role == outer.role && !isPythonFrame(type) && isPythonFrame(*places_[outer.shownAs].type);
    if (!namesItBetter) place.shownAs = outer.shownAs;
    if (role == Role::Work) place.role = outer.role;
  }
  places_.push_back(place);
  return id;
}

}  // namespace autoprof
