// The dialect of XLA's profiler, in which JAX and TensorFlow write their traces.
#pragma once

#include <charconv>
#include <cstdint>
#include <deque>
#include <string_view>

#include "read/chrome_event.h"
#include "read/rows.h"
#include "read/stored_trace.h"

namespace autoprof {

/// 0 if the text starts with none.
template <class Integer = uint32_t>
Integer leadingNumber(std::string_view text) {
  Integer number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// XLA gives its events no category. What one is depends on the name of its row, which may come
/// later in the file. So all are first stored as ranges, and `finish` sorts them out.
class XlaEvents {
 public:
  /// What the arguments of one event add to its range.
  struct Extra {
    int64_t correlation = 0;
    uint32_t order = 0;             ///< of the range
    uint32_t details = kNoDetails;  ///< in StoredTrace::workDetails
    bool isAsync = false;
    bool isRun = false;  ///< the correlation is made from the id of a program's run
  };
  static constexpr uint32_t kNoDetails = UINT32_MAX;
  /// A run's correlation id has room for the device's number.
  static constexpr int64_t kDevicesPerRun = 4096;

  explicit XlaEvents(StoredTrace& trace) : trace_(trace) {}

  /// For each event without a category, once its range is stored. It recognises steps.
  void add(const ChromeEvent& event, StoredRange& range);

  /// Makes GPU work of the devices' rows, and launches and Python frames of the host's ranges.
  /// It flags the ranges of the device rows that it knows as left out.
  void finish(const Rows& rows);

 private:
  void makeStep(const ChromeEvent& event, int64_t number, StoredRange& range);

  StoredTrace& trace_;
  std::deque<Extra> extras_;  ///< by order
};

}  // namespace autoprof
