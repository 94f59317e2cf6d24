#pragma once

#include <string>
#include <string_view>

namespace autoprof {

/// Where a command's result goes: stdout, or a file that is replaced only by a whole result.
/// Failures throw, except that the reader of a pipe may leave early, as `head` does.
class Output {
 public:
  /// An empty path or `-` is stdout.
  explicit Output(const std::string& path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view bytes);
  void finish();

  /// 0 if it is no terminal.
  size_t terminalWidth() const;
  bool takesColour() const;

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  std::string path_;
  std::string draftPath_;  ///< empty unless a file is to be replaced
  int descriptor_ = -1;
};

}  // namespace autoprof
