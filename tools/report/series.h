// The time of each range and kernel, step by step.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "model/profile.h"

namespace autoprof {

/// The steps that define the windows, or all steps if none does. Indices into `profile.steps()`.
std::vector<uint32_t> ownSteps(const Profile& profile);

/// All calls of one name, whatever their shapes. Each list has a value for each compared step.
struct Series {
  std::string_view name;
  bool isGpuWork = false;
  Category category = Category::Range;
  uint64_t count = 0;
  std::vector<Nanos> cpuSelf;
  std::vector<Nanos> cpuTotal;
  std::vector<Nanos> gpuSelf;
};

/// The own steps that were not cut, each with what lies between it and the next. A trace without
/// such steps counts as one.
class StepSeries {
 public:
  static constexpr size_t kMostSteps = 4096;

  /// Of the steps of other kinds, those that count: also the ones between two own steps, or not.
  enum class OtherKinds : uint8_t { All, Nested };

  explicit StepSeries(const Profile& profile, OtherKinds otherKinds = OtherKinds::All);

  /// Indices into `profile.steps()`; empty if the trace counts as one step.
  const std::vector<uint32_t>& steps() const { return steps_; }
  size_t size() const { return std::max<size_t>(steps_.size(), 1); }
  void forEach(const std::function<void(const Series&)>& visit) const;

 private:
  static constexpr uint32_t kNoSlot = UINT32_MAX;

  void addShares(Series& series, const Profile::StepShares& shares,
                 const Profile::StepShares& gapShares) const;

  const Profile& profile_;
  std::vector<uint32_t> steps_;
  std::vector<uint32_t> slots_;   ///< for each of the profile's steps, the place in `steps_`
  std::vector<bool> endsWindow_;  ///< beside `steps_`
};

}  // namespace autoprof
