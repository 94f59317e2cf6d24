#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "write/gzip.h"

namespace autoprof {

/// Where a command's result goes: stdout, or a file that is replaced only by a whole result, and is
/// gzip'd if its name ends in `.gz`. Failures throw, except that the reader of a pipe may leave
/// early, as `head` does.
class Output {
 public:
  /// An empty path or `-` is stdout.
  explicit Output(const std::string& path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view bytes);
  ByteWriter writer();
  void finish();

  bool isStandard() const { return path_.empty(); }
  /// 0 if it is no terminal.
  size_t terminalWidth() const;
  bool takesColour() const;

 private:
  void writeAsItIs(std::string_view bytes);
  /// Not before there is something to write, so that a failed read leaves nothing behind.
  void openDraft();
  [[noreturn]] void fail() const;
  [[noreturn]] void fail(std::string_view why) const;

  std::string name_;
  std::string path_;
  std::string draftPath_;  ///< empty unless a file is being replaced
  int descriptor_ = -1;
  std::optional<GzipWriter> gzip_;
};

}  // namespace autoprof
