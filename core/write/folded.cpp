#include "write/folded.h"

#include <algorithm>
#include <string>

#include "support/text.h"

namespace autoprof {
namespace {

std::string frameText(std::string name) {
  std::replace_if(
      name.begin(), name.end(),
      [](char c) { return c == ' ' || c == ';' || c == '\t' || c == '\n'; }, '_');
  return printable(name);
}

}  // namespace

void writeFoldedStacks(const Profile& profile, Metric metric, const ByteWriter& output) {
  constexpr size_t kBatchBytes = size_t{64} * 1024;
  const std::vector<Profile::Node>& nodes = profile.callTree();
  std::string text;
  std::vector<const Profile::Range*> chain;
  for (size_t leaf = 1; leaf < nodes.size(); ++leaf) {
    const Nanos micros =
        (metric == Metric::GpuSelf ? nodes[leaf].gpuSelf : nodes[leaf].cpuSelf) / 1000;
    if (micros == 0) continue;
    for (size_t node = leaf; node != 0; node = nodes[node].parent)
      chain.push_back(nodes[node].range);
    for (; !chain.empty(); chain.pop_back()) {
      text.append(frameText(chain.back()->name)).append(chain.size() > 1 ? ";" : " ");
    }
    text.append(std::to_string(micros)).append("\n");
    if (text.size() >= kBatchBytes) {
      output(text);
      text.clear();
    }
  }
  output(text);
}

}  // namespace autoprof
