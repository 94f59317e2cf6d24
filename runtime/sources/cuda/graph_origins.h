// Which range captured each node of the program's CUDA graphs.
#pragma once

#include <cuda.h>

#include <mutex>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "log/sites.h"
#include "log/switches.h"

namespace autoprof::cuda {

/// Follows captures whether or not a window is open, as most happen long before one.
/// Any thread may call.
class GraphOrigins {
 public:
  /// Ranges are tracked between these two.
  void beginCapture(CUstream stream);
  void endCapture(CUstream stream);

  void addNode(CUgraph graph, uint64_t node, std::string_view range);
  /// Instantiating a graph clones its nodes, and replays report the clones' ids.
  void cloneNode(CUgraph graph, uint64_t node, uint64_t original);
  void destroyGraph(CUgraph graph);

  /// While tracing, a destroyed graph's records may still be on their way.
  void keepDestroyedGraphs(bool keep);

  /// 0 if unknown.
  SiteId rangeOf(uint64_t node) const;

 private:
  void forgetDestroyedNodes();

  mutable std::mutex mutex_;
  std::unordered_multimap<CUstream, Demand> captures_;
  std::unordered_map<uint64_t, SiteId> rangesByNode_;
  std::unordered_map<CUgraph, std::vector<uint64_t>> nodesByGraph_;
  std::vector<uint64_t> destroyedNodes_;
  bool keepsDestroyed_ = false;
};

}  // namespace autoprof::cuda
