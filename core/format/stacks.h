// Stacks are kept as a tree of frames, so that a record carries one in four bytes.
#pragma once

#include <cstdint>
#include <functional>

namespace autoprof {

/// 0 is the empty stack.
using StackId = uint32_t;

constexpr size_t kDeepestStack = 128;

/// The innermost frame of a stack: a SiteId in a stack of ranges, or else a return address.
struct StackNode {
  uint64_t frame = 0;
  StackId parent = 0;
};
/// Answers for any id, known or not.
using StackLookup = std::function<StackNode(StackId)>;

/// Visits the frames from the innermost outwards.
template <class Visit>
void forEachFrame(const StackLookup& stacks, StackId stack, Visit visit) {
  for (size_t depth = 0; stack != 0 && depth < kDeepestStack; ++depth) {
    const StackNode node = stacks(stack);
    visit(node.frame);
    stack = node.parent;
  }
}

}  // namespace autoprof
