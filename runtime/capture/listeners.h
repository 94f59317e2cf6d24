#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "options/options.h"
#include "support/descriptor.h"

namespace autoprof {

/// The sockets on which a process waits for `autoprof capture`. Any thread may call.
class Listeners {
 public:
  /// Replaces those that are open. What cannot be had is said, and left out.
  void open(const Options& options);
  void close();

  /// Also opens again what the host has closed. Empty if there are none.
  std::vector<int> descriptors();
  /// Empty without TCP.
  std::string address();

  struct Client {
    Descriptor socket;
    std::string token;  ///< that it must show; empty for this user on the Unix socket
  };
  std::optional<Client> accept(int descriptor);

  void lockForFork() { mutex_.lock(); }
  void unlockInParent() { mutex_.unlock(); }
  /// Leaves the parent's sockets listening. This object is of no further use.
  void abandonInChild();

 private:
  void openUnix();
  void openTcp(Address address);
  void closeBoth();

  std::mutex mutex_;
  Descriptor unix_;
  std::string path_;  ///< empty if there is no Unix socket
  uid_t owner_ = 0;
  Descriptor tcp_;
  std::optional<Address> address_;
  std::string token_;
};

}  // namespace autoprof
