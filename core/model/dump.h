// Reads a raw file: a window that was saved as one, or what a crash or a signal left.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/dump_format.h"
#include "model/dump_lane.h"
#include "model/log_excerpt.h"

namespace autoprof {

/// Whether a file that starts with these bytes is a dump.
bool looksLikeDump(std::string_view head);

/// Whether a trace's note is the one in which a dump says where a crash came.
bool tellsOfCrash(std::string_view note);

/// Fills the buffer, and returns fewer bytes than there is room for only at the end.
using ByteReader = std::function<size_t(char* buffer, size_t room)>;

class Dump {
 public:
  /// Reads a file that is cut off or damaged as far as it goes, and says so in the notes.
  /// Throws std::runtime_error with a reason, to follow the file's name, if nothing can be read.
  explicit Dump(const ByteReader& input);
  Dump(const Dump&) = delete;
  Dump& operator=(const Dump&) = delete;

  const LogExcerpt& excerpt() const { return excerpt_; }
  /// What was wrong with the file, as in "is cut off"; empty if nothing was.
  std::string_view damage() const { return damage_; }

  /// As `decode`. After a signal, the first note says where that came.
  void play(EventSink& sink) const;

 private:
  void readSections(const ByteReader& input);
  std::string_view keep(std::string_view text);
  void add(const dump::Section& section);
  void addWindow(const dump::Section& section);
  void checkTimes() const;
  void makeExcerpt();

  uint64_t version_ = 0;
  LogExcerpt excerpt_;
  std::string_view damage_;
  std::string signal_ = "a signal";
  uint32_t signalledThread_ = 0;
  std::deque<std::string> texts_;
  std::unordered_map<uint64_t, SiteText> sites_;
  std::unordered_map<uint64_t, StackNode> rangeStacks_;
  std::unordered_map<uint64_t, StackNode> nativeStacks_;
  std::vector<Module> modules_;
  std::map<uint64_t, DumpLane> lanes_;
  std::unordered_map<uint32_t, std::string> threadNames_;
};

}  // namespace autoprof
