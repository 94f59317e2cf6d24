// The file that a signal handler can write: the log's chunks as they are, and what it takes to read
// them. It is the magic, the version, then records, all little-endian. Users keep these files, so a
// change needs a new version, and the old ones must still be read.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace autoprof::dump {

constexpr std::string_view kMagic = "autoprof dump\n\x1a\n";
/// Version 2 added the entries Attribute and Flow.
constexpr uint64_t kVersion = 2;
constexpr std::string_view kEnding = ".dump";

/// What a record's numbers are, then its texts. A reader skips the types that it does not know.
enum class Type : uint32_t {
  None,
  Process,    ///< rank, world size, pid; host, worker
  Option,     ///< ; name, value
  Metadata,   ///< ; key, value
  Start,      ///< ticks, monotonic time, Unix time; the kind of the window's own steps
  End,        ///< the same three times
  Signal,     ///< the thread; the signal's name
  Loss,       ///< count; cause
  Site,       ///< id, line; name, file
  Thread,     ///< lane, thread; name
  OpenRange,  ///< lane, depth from 1, site; label
  OpenPush,   ///< lane, key, the depth times 2^32 plus the domain; name
  Chunk,      ///< lane, place in the lane's order; entries
  Finish,
};

/// Both texts follow it, without padding.
struct Head {
  Type type;
  uint32_t unused;
  uint32_t textBytes;
  uint32_t secondTextBytes;
  std::array<uint64_t, 3> numbers;
};
static_assert(sizeof(Head) == 40);

struct Record {
  Type type;
  std::array<uint64_t, 3> numbers{};
  std::string_view text{};
  std::string_view secondText{};
};

template <class Value>
std::string_view bytesOf(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Allocates nothing, unless `output` does.
template <class Output>
void writeRecord(const Record& record, Output&& output) {
  const Head head{record.type, 0, static_cast<uint32_t>(record.text.size()),
                  static_cast<uint32_t>(record.secondText.size()), record.numbers};
  output(bytesOf(head));
  output(record.text);
  output(record.secondText);
}

}  // namespace autoprof::dump
