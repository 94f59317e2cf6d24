#pragma once

#include <cstdint>
#include <string>

namespace autoprof {

/// A line on stderr, if that is a terminal, while a file takes long to read. Reads on several
/// threads take turns with it.
class Progress {
 public:
  /// The size is 0 if unknown.
  Progress(const std::string& path, uint64_t size);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void reach(uint64_t position);
  void clear();

 private:
  std::string name_;
  uint64_t size_;
  bool isShown_ = false;
};

}  // namespace autoprof
