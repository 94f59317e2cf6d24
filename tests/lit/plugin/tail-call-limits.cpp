// Programs that rely on their tail calls run on a fiber's small stack, idle and recording. Past the
// allowance each call is still recorded, beside its caller, and that is counted.
// RUN: %clangxx %plugin -O2 %rule-range=stage* %rule-range=sum %s -o %t && %t 400000
// RUN: rm -rf %t.out && %record %t 400000
// RUN: rm -rf %t.out && %record %t 1000 && %python %S/Inputs/count_ranges.py %t.out | %match %s
//      CHECK:stageAdd: 1000 calls, {{1[0-9][0-9]}} deep
// CHECK-NEXT:stageLoop: 1000 calls, {{1[0-9][0-9]}} deep
// CHECK-NEXT:sum: 1001 calls, 1001 deep
// CHECK-NEXT:too_deep: {{18[0-9][0-9]}}

#include <ucontext.h>

#include <cstdlib>
#include <vector>

struct Op {
  long (*run)(const Op*, long, long);
};
long stageAdd(const Op* op, long total, long left) {
  return op[1].run(op + 1, total + 2, left);
}
long stageLoop(const Op* op, long total, long left) {
  return --left ? op[-1].run(op - 1, total, left) : total;
}
Op program[] = {{stageAdd}, {stageLoop}};

struct Node {
  const Node* next;
  long value;
};
// This becomes a loop only if the optimiser may load the value before the call.
long sum(const Node* node) {
  return node ? sum(node->next) + node->value : 0;
}

std::vector<Node> nodes;
bool isRight;

void onFiber() {
  const auto count = static_cast<long>(nodes.size());
  isRight = program[0].run(program, 0, count) == 2 * count && sum(&nodes.back()) == count;
}

int main(int /*count*/, char** arguments) {
  nodes.resize(std::atol(arguments[1]), {nullptr, 1});
  for (size_t i = 1; i < nodes.size(); ++i) nodes[i].next = &nodes[i - 1];

  std::vector<char> stack(64 << 10);
  ucontext_t outside{};
  ucontext_t fiber{};
  getcontext(&fiber);
  fiber.uc_stack = {stack.data(), 0, stack.size()};
  fiber.uc_link = &outside;
  makecontext(&fiber, onFiber, 0);
  swapcontext(&outside, &fiber);
  return isRight ? 0 : 1;
}
