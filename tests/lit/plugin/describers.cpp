// Describers are found by argument-dependent lookup or named by a rule. They give dimensions, labels
// and the kinds of steps, also through pointers and base classes.
// RUN: %clangxx %plugin -O2 -Wall -Werror '%rule-describe=graph::Node=tools::describeNode' \
// RUN:   '%rule-range=byRule*' %s -o %t
// RUN: env AUTOPROF_SHAPES=1 %trace %t --arg 'Input Dims' | %match %s
// RUN: env AUTOPROF_STEPS=decode=1 %trace %t | %match %s --check-prefix=DECODE

#include <autoprof/describe.h>

#include <initializer_list>
#include <memory>

namespace serving {
struct Batch {
  int64_t tokens;
  int size() const { return -static_cast<int>(tokens); }
};
}  // namespace serving

namespace graph {
struct Node {
  const char* label;
};
struct Padding {
  long bytes = 0;
};
struct Convolution : Padding, Node {
  [[autoprof::range]] void run() {}
};
}  // namespace graph

[[autoprof::range]] void two(const graph::Node* /*first*/, const graph::Node& /*second*/) {}
[[autoprof::range]] void held(const std::unique_ptr<graph::Convolution>& /*node*/) {}
void byRuleWithNode(graph::Node* /*node*/, int /*count*/) {}
void byRuleWithout(int /*count*/) {}
[[autoprof::step]] void decode(const serving::Batch& /*batch*/) {}

// Both come after their use, and one has internal linkage.
namespace serving {
void autoprof_describe(const Batch* batch, autoprof_describer* describer) {
  autoprof_describe_dims(describer, &batch->tokens, 1);
  autoprof_describe_kind(describer, batch->tokens > 1 ? "prefill" : "decode");
}
}  // namespace serving

namespace tools {
// NOLINTNEXTLINE(misc-use-anonymous-namespace)
static void describeNode(const graph::Node* node, autoprof_describer* describer) {
  autoprof_describe_label(describer, node->label);
}
}  // namespace tools

int main() {
  graph::Node add{"add"};
  auto convolution = std::make_unique<graph::Convolution>();
  convolution->label = "conv";
  two(&add, *convolution);
  two(nullptr, *convolution);
  held(convolution);
  held(nullptr);
  convolution->run();
  byRuleWithNode(&add, 1);
  byRuleWithout(1);
  for (const int tokens : {8, 1, 1}) decode({tokens});
}

//      CHECK:  two[add] Input Dims={{.*}}
// CHECK-NEXT:  two[conv] Input Dims={{.*}}
// CHECK-NEXT:  held[conv] Input Dims={{.*}}
// CHECK-NEXT:  held Input Dims={{.*}}
// CHECK-NEXT:  graph::Convolution::run[conv] Input Dims={{.*}}
// CHECK-NEXT:  byRuleWithNode[add] Input Dims={{\[}}[], []]
// CHECK-NEXT:  byRuleWithout
// CHECK-NEXT:  prefill#0 Input Dims={{\[}}[8]]
// CHECK-NEXT:  ProfilerStep#0 Input Dims={{\[}}[1]]
// CHECK-NEXT:  ProfilerStep#1 Input Dims={{\[}}[1]]

//      DECODE:trace test-decode-1
//      DECODE:  ProfilerStep#1
