// Whom the work of PyTorch's autograd engine belongs to.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/events.h"

namespace autoprof {

/// Follows the slices of a trace. For each thread of the engine it knows the thread that waits for
/// it, and for each node the modules whose operator made that node.
///
/// The caller names each module by a number. Calls of one number count as one module.
class AutogradTracker {
 public:
  struct Ended {
    bool wasAwaited = false;        ///< `begin` returned true for the slice
    std::vector<uint32_t> modules;  ///< those of the node that no open node has too
  };

  /// Must see each type before its first slice.
  void learn(const RangeType& type);
  /// Whether any type is a node or a module. Until then, it needs only the begins of steps.
  bool isActive() const { return isActive_; }

  /// Returns whether the stack's last slice is the outermost work of a thread of the engine.
  bool begin(const SliceStack& stack, uint32_t module);
  /// The result is valid until the next call.
  const Ended& end(const SliceStack& stack);

  /// The index of the thread that waits for this one's present work, if any does.
  std::optional<uint32_t> waiterOf(const Thread& thread) const;
  /// Outermost first, each once.
  const std::vector<uint32_t>& modulesOfOpenNodes(const Thread& thread);

 private:
  enum class Role : uint8_t { Operator, PythonFrame, Module, Node, BareNode };

  /// A module inside a chain of others. Chain 0 is the empty one.
  struct Chain {
    uint32_t outer = 0;
    uint32_t module = 0;
    uint32_t length = 0;
  };
  struct OpenModule {
    size_t depth;
    uint32_t chain;
  };
  struct OpenNode {
    size_t depth;
    size_t modulesBefore;
  };
  struct ThreadState {
    bool isEngine = false;
    bool steps = false;
    int64_t lastNumber = 0;  ///< of its operators outside nodes; 0 if there were none
    size_t awaitedDepth = 0;
    uint32_t waiter = 0;
    std::vector<OpenModule> modules;
    std::vector<OpenNode> nodes;
    std::vector<uint32_t> modulesOfNodes;
  };
  /// The operator that made a node.
  struct Maker {
    uint32_t chain = 0;
    uint32_t thread = 0;
    bool isUsed = false;
    bool isAmbiguous = false;
  };

  ThreadState& stateOf(const Thread& thread);
  void beginModule(ThreadState& thread, size_t depth, uint32_t module);
  void beginNode(ThreadState& thread, const Slice& slice, size_t depth);
  void noteOperator(ThreadState& thread, const Slice& slice);
  std::optional<uint32_t> findWaiter(const Slice& slice) const;

  bool isActive_ = false;
  bool hasWrappedNodes_ = false;
  std::vector<Role> roles_;  ///< by type
  std::vector<ThreadState> threads_;
  std::vector<Chain> chains_{Chain{}};
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> chainsByParts_;
  /// By sequence number. A checkpoint's operators run again inside a node, and may then take their
  /// numbers from another thread's counter.
  std::unordered_map<int64_t, Maker> makers_;
  std::unordered_map<int64_t, Maker> makersInsideNodes_;
  std::vector<uint32_t> threadsOfSteps_;
  std::optional<uint32_t> latestUser_;
  Ended ended_;
};

}  // namespace autoprof
