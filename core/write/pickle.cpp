#include "write/pickle.h"

#include "support/text.h"

namespace autoprof {

Pickler::Pickler(ByteWriter output) : output_(std::move(output)), bytes_("\x80\x02") {}

void Pickler::addOpcode(char opcode, uint64_t operand, size_t operandBytes) {
  bytes_ += opcode;
  for (size_t i = 0; i < operandBytes; ++i) bytes_ += static_cast<char>(operand >> (8 * i));
}

void Pickler::add(int64_t number) {
  if (number == static_cast<int32_t>(number)) {
    addOpcode('J', static_cast<uint64_t>(number), 4);
  } else {
    // The opcode for a long, then its length.
    bytes_ += '\x8a';
    addOpcode(8, static_cast<uint64_t>(number), 8);
  }
}

void Pickler::add(std::string_view text) {
  const std::string valid = printable(text);
  addOpcode('X', valid.size(), 4);
  bytes_ += valid;
}

void Pickler::addWord(const char* literal) {
  if (const auto known = words_.find(literal); known != words_.end()) {
    recall(known->second);
  } else {
    add(literal);
    words_[literal] = remember();
  }
}

void Pickler::addPair(int64_t first, int64_t second) {
  bytes_ += '(';
  add(first);
  add(second);
  bytes_ += 't';
}

void Pickler::append() {
  constexpr size_t kBatchBytes = size_t{64} * 1024;
  bytes_ += 'a';
  if (bytes_.size() < kBatchBytes) return;
  output_(bytes_);
  bytes_.clear();
}

uint32_t Pickler::remember() {
  addOpcode('r', remembered_, 4);
  return remembered_++;
}

void Pickler::recall(uint32_t value) {
  addOpcode('j', value, 4);
}

void Pickler::finish() {
  output_(bytes_ + '.');
}

}  // namespace autoprof
