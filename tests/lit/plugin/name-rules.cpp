// Rules select functions by their qualified names, and -Rpass says which and why.
// RUN: %clangxx %plugin -O1 -Rpass=autoprof -Rpass-missed=autoprof %s -o %t \
// RUN:   %rule-step=train=training %rule-range=nn::Linear::forward %rule-range=nn::Conv \
// RUN:   '%rule-range=nn::sum<long>' '%rule-range=load*' %rule-skip=loadQuietly \
// RUN:   '%rule-range=std::*' %rule-range=neverCalled %rule-range=annotated 2> %t.remarks
// RUN: FileCheck %s --check-prefix=REMARK < %t.remarks
// RUN: %trace %t | %match %s
// RUN: cat %t.out/*/*/*.summary.txt | FileCheck %s --check-prefix=UNUSED --implicit-check-not=range=

#include <array>

// clang-format off
namespace nn {
template <class T> struct Linear { void forward() {} void backward() {} };
struct Conv { void forward() {} };
template <class T> void sum(T /*value*/) {}
}  // namespace nn

void loadBatch() { [] {}(); }
void loadQuietly() { [] {}(); }
void neverCalled() {}
[[autoprof::range("own name")]] void annotated(int /*count*/) {}

void train() {
  nn::Linear<float>().forward();
  nn::Linear<float>().backward();
  nn::Conv().forward();
  nn::sum(1);
  nn::sum(1L);
  loadBatch();
  loadQuietly();
  annotated(static_cast<int>(std::array<int, 2>().size()));
}

int main() { train(); }

//      CHECK:  ProfilerStep#0
// CHECK-NEXT:    nn::Linear<float>::forward
// CHECK-NEXT:    nn::Conv::forward
// CHECK-NEXT:    nn::sum<long>
// CHECK-NEXT:    loadBatch
// CHECK-NEXT:      loadBatch::lambda@name-rules.cpp:19
// CHECK-NEXT:    own name

// REMARK-DAG: :20:6: remark: autoprof: 'loadQuietly' is not instrumented: it is skipped by skip=loadQuietly
// REMARK-DAG: :24:{{.*}} remark: step 'training' selected by step=train=training [-Rpass=autoprof]
// REMARK-DAG: :19:{{.*}} remark: range 'loadBatch' selected by range=load*
// REMARK-DAG: :22:{{.*}} remark: range 'own name' selected by attribute, range=annotated; describes arg0

// UNUSED-DAG: range=neverCalled
// UNUSED-DAG: range=std::*
