#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "record/sites.h"

namespace autoprof {

/// Takes the program's ranges in place of the log, when an outside tool is the one that records.
/// It is called on the thread that the event belongs to.
class Forwarder {
 public:
  struct Message {
    /// If set, the message is the site's name, which a forwarder should register once.
    const Site* site = nullptr;
    std::string_view text;          ///< the message otherwise
    std::optional<int64_t> number;  ///< a step's
  };

  virtual ~Forwarder() = default;

  /// Pushes and pops are balanced on each thread.
  virtual void push(const Message& message) = 0;
  virtual void pop() = 0;
  /// For steps that need not nest, or end on the thread that began them.
  virtual uint64_t start(const Message& message) = 0;
  virtual void end(uint64_t range) = 0;
  virtual void mark(std::string_view name) = 0;
  virtual void counter(std::string_view name, double value) = 0;
};

/// Set once, before anything is recorded, and only under an outside tool.
extern Forwarder* forwarder;

}  // namespace autoprof
