#include "sources/cuda/graph_origins.h"

namespace autoprof::cuda {

void GraphOrigins::beginCapture(CUstream stream) {
  const std::lock_guard lock(mutex_);
  captures_.emplace(stream, Switch::Ranges);
}

void GraphOrigins::endCapture(CUstream stream) {
  const std::lock_guard lock(mutex_);
  if (const auto found = captures_.find(stream); found != captures_.end()) captures_.erase(found);
}

void GraphOrigins::addNode(CUgraph graph, uint64_t node, std::string_view range) {
  if (range.empty()) return;
  const std::lock_guard lock(mutex_);
  rangesByNode_[node] = siteNamed(range).id;
  nodesByGraph_[graph].push_back(node);
}

void GraphOrigins::cloneNode(CUgraph graph, uint64_t node, uint64_t original) {
  const std::lock_guard lock(mutex_);
  // The clone was announced as a new node first, under the range that instantiates.
  const bool announced = rangesByNode_.erase(node) > 0;
  const auto origin = rangesByNode_.find(original);
  if (origin == rangesByNode_.end()) return;
  rangesByNode_.emplace(node, origin->second);
  if (!announced) nodesByGraph_[graph].push_back(node);
}

void GraphOrigins::destroyGraph(CUgraph graph) {
  const std::lock_guard lock(mutex_);
  const auto entry = nodesByGraph_.extract(graph);
  if (!entry) return;
  destroyedNodes_.insert(destroyedNodes_.end(), entry.mapped().begin(), entry.mapped().end());
  forgetDestroyedNodes();
}

void GraphOrigins::keepDestroyedGraphs(bool keep) {
  const std::lock_guard lock(mutex_);
  keepsDestroyed_ = keep;
  forgetDestroyedNodes();
}

SiteId GraphOrigins::rangeOf(uint64_t node) const {
  const std::lock_guard lock(mutex_);
  const auto found = rangesByNode_.find(node);
  return found == rangesByNode_.end() ? 0 : found->second;
}

void GraphOrigins::forgetDestroyedNodes() {
  if (keepsDestroyed_) return;
  for (const uint64_t node : destroyedNodes_) rangesByNode_.erase(node);
  destroyedNodes_.clear();
}

}  // namespace autoprof::cuda
