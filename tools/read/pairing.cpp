#include "read/pairing.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

namespace autoprof {
namespace {

// An E event that names a range this far down the stack ends that one, and else the innermost.
constexpr size_t kFarthestNamed = 64;

uint32_t hashOf(std::string_view name) {
  return name.empty() ? 0 : static_cast<uint32_t>(std::hash<std::string_view>{}(name)) | 1U;
}

}  // namespace

void Pairing::begin(uint32_t row, std::string_view name, Nanos time, Nanos* end) {
  edges_.push_back({time, end, hashOf(name), row, 0});
}

void Pairing::end(uint32_t row, std::string_view name, Nanos time) {
  edges_.push_back({time, nullptr, hashOf(name), row, 1});
}

uint64_t Pairing::finish() {
  // Where the file's order makes sense it is the better guide, as times may be equal.
  uint64_t unpaired = pair();
  if (unpaired > 0) {
    std::stable_sort(edges_.begin(), edges_.end(),
                     [](const Edge& a, const Edge& b) { return a.time < b.time; });
    unpaired = pair();
  }
  edges_ = {};
  return unpaired;
}

uint64_t Pairing::pair() {
  uint64_t unpaired = 0;
  std::vector<std::vector<const Edge*>> stacks;
  for (const Edge& edge : edges_) {
    latest_ = std::max(latest_, edge.time);
    if (edge.row >= stacks.size()) stacks.resize(edge.row + 1);
    std::vector<const Edge*>& open = stacks[edge.row];
    if (!edge.isEnd) {
      if (edge.end) *edge.end = kNoEnd;
      open.push_back(&edge);
      continue;
    }
    const auto farthest =
        open.rbegin() + static_cast<std::ptrdiff_t>(std::min(open.size(), kFarthestNamed));
    auto begin = std::find_if(open.rbegin(), farthest, [&](const Edge* candidate) {
      return edge.nameHash == 0 || candidate->nameHash == edge.nameHash;
    });
    if (begin == farthest) begin = open.rbegin();
    if (open.empty() || (*begin)->time > edge.time) {
      ++unpaired;
      continue;
    }
    if ((*begin)->end) *(*begin)->end = edge.time;
    open.erase(std::next(begin).base());
  }
  return unpaired;
}

}  // namespace autoprof
