#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "read/gunzip.h"
#include "read/progress.h"

namespace autoprof {

/// The bytes of a file or a pipe, decompressed if they are gzip'd.
class Input {
 public:
  /// Throws std::system_error, as do reads that fail.
  explicit Input(const std::string& path);
  /// For a file that is in memory, and outlives this.
  Input(const std::string& path, std::string_view bytes);

  /// Gives fewer bytes than there is room for only at the end.
  size_t read(char* output, size_t room);
  /// The start of what `read` will give.
  std::string_view peek(size_t size);

  bool hasEnded() const { return hasEnded_ && peeked_.empty(); }
  /// Whether the file at the path has these same bytes, and can be opened again.
  bool isPlainFile() const;
  const std::string& path() const { return path_; }
  /// What was wrong with the compressed data, as in "is cut off"; empty if nothing was.
  std::string_view damage() const { return damage_; }
  void clearProgress() { progress_.clear(); }

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  void refill();
  size_t readSome(char* output, size_t room);
  void startNextMember();

  std::string path_;
  Progress progress_;
  std::unique_ptr<std::FILE, Close> file_;
  std::vector<char> buffer_;
  std::string_view unread_;  ///< of the buffer
  uint64_t position_ = 0;
  std::optional<Gunzip> member_;
  bool hasEnded_ = false;
  std::string_view damage_;
  std::string peeked_;
};

}  // namespace autoprof
