// In a locale with a decimal comma and grouped thousands, options and files are as in any other.
// REQUIRES: locale-sources
// RUN: %build %s && mkdir -p %t.out/locales && localedef -i de_DE -f ISO-8859-1 %t.out/locales/de_DE
// RUN: %profile LOCPATH=%t.out/locales LC_ALL=de_DE AUTOPROF_STEPS=1234 %t | FileCheck %s --check-prefix=HOST
// RUN: %show-trace %t.out | FileCheck %s
// RUN: cat %t.out/*/*/*.summary.txt | FileCheck %s --check-prefix=SUMMARY --implicit-check-not={{[0-9],[0-9]}}
// RUN: env LOCPATH=%t.out/locales LC_ALL=de_DE %autoprof report %t.out --format json | %python -m json.tool > %t.json
// HOST: 0 1.234,5
// CHECK: ProfilerStep#1234
// CHECK: counter loss: 1234.5 0.25
// SUMMARY: step* 1 {{.*}} 100.0%
#include <autoprof/autoprof.h>

#include <cstdio>

#include <clocale>

[[autoprof::step]] void step() {
  autoprof_counter("loss", 1234.5);
  autoprof_counter("loss", 0.25);
}

int main() {
  std::setlocale(LC_ALL, "");
  // Read with a comma, this would be no ratio above 1.
  std::printf("%d %'.1f\n", autoprof_set_option("trigger", "slow:1.5x"), 1234.5);
  autoprof_set_option("trigger", nullptr);
  for (int i = 0; i < 1235; ++i) step();
}
