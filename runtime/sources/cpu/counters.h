#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "format/cpu_records.h"

namespace autoprof::cpu {

/// The CPU's own counters, for the user code of the thread that makes this.
class Counters {
 public:
  struct Reading {
    Counts counts{};
    /// How long the kernel has lent the counters to someone else. They miss that time.
    uint64_t absence = 0;
  };

  /// Many machines have none, above all virtual ones.
  Counters();
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters() { close(); }

  bool areAvailable() const { return !events_.empty(); }
  std::optional<Reading> read() const;

 private:
  /// The host may close a descriptor and use its number again. All events have one inode with
  /// eventfd and epoll, so only the event's id tells.
  struct Event {
    int file;
    uint64_t id;

    bool isStillOurs() const;
  };

  void close();

  std::vector<Event> events_;  ///< the first leads the group
};

}  // namespace autoprof::cpu
