#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "write/gzip.h"

namespace autoprof {

/// Writes plain Python values, with only the opcodes that PyTorch's memory viewer reads.
class Pickler {
 public:
  explicit Pickler(ByteWriter output);

  void add(int64_t number);
  /// Invalid UTF-8 is spelled out.
  void add(std::string_view text);
  /// For a literal that recurs, which is stored once.
  void addWord(const char* literal);
  void addBool(bool value) { bytes_ += value ? '\x88' : '\x89'; }
  void addPair(int64_t first, int64_t second);

  /// A dictionary's keys and values come in turn between these two.
  void beginDict() { bytes_ += "}("; }
  void endDict() { bytes_ += 'u'; }
  template <class Value>
  void addEntry(const char* key, const Value& value) {
    addWord(key);
    add(value);
  }

  /// Each item is followed by `append`.
  void beginList() { bytes_ += ']'; }
  void append();

  /// Lets the value just written be used again.
  uint32_t remember();
  void recall(uint32_t value);

  void finish();

 private:
  void addOpcode(char opcode, uint64_t operand, size_t operandBytes);

  ByteWriter output_;
  std::string bytes_;
  std::unordered_map<const char*, uint32_t> words_;
  uint32_t remembered_ = 0;
};

}  // namespace autoprof
