#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/events.h"
#include "write/json_output.h"

namespace autoprof {

/// The device side of a trace: work, and the ranges that launched it mirrored above it.
/// It is kept until the end, because rows can be laid out only once all their slices are known.
class GpuRows {
 public:
  void addWork(const SliceStack& launchStack, const GpuWork& work);
  void endSlice(const SliceStack& stack);
  /// Each event is preceded by a comma. Times are written relative to `base`.
  void write(JsonOutput& out, Nanos base, const std::vector<Device>& devices);

 private:
  struct Item {
    Nanos start;
    Nanos end;
    const GpuWork* work;      ///< for a mirrored range, one piece of its work
    const RangeType* mirror;  ///< null for work
    uint64_t externalId;
    int64_t correlation;  ///< 0 without a launch
  };
  using StreamKey = std::pair<uint32_t, uint32_t>;  ///< device and stream
  /// How far the work of one open range reaches, by stream.
  using Extents = std::map<StreamKey, Item>;

  static void extend(Extents& extents, const StreamKey& stream, const Item& item);
  void writeStream(JsonOutput& out, Nanos base, const StreamKey& stream, std::vector<Item>& items);
  static void writeWork(JsonOutput& out, const Item& item);

  std::map<StreamKey, std::vector<Item>> streams_;
  std::map<uint64_t, Extents> openExtents_;  ///< by slice id
  std::map<std::string_view, std::string> quotedNames_;
  uint32_t spareRowCount_ = 0;
};

}  // namespace autoprof
