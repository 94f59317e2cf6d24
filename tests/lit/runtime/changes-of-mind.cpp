// What the program asks for later never loses a window silently.
// RUN: %build %s
// DEFINE: %{run} = rm -rf %t.out && %profile AUTOPROF_NAME=n
// DEFINE: %{steps} = %show-trace %t.out --depth 1 | grep -oE 'trace .*|lost.*|\S*#\S+' | xargs | FileCheck %s --match-full-lines --check-prefix

// RUN: %{run} AUTOPROF_STEPS=all %t set first_step 1 && %{steps}=KEPT
// KEPT: trace n-all-0 lost: none ProfilerStep#0 ProfilerStep#1
// RUN: %{run} AUTOPROF_STEPS=all %t set steps off && %{steps}=ENDED
// ENDED: trace n-all-0 lost: none ProfilerStep#0

// RUN: %{run} %t exit-in-callback && %{steps}=EXIT
// EXIT: trace n-step-0 lost: none ProfilerStep#0

// RUN: %{run} %t late-capture 2>&1 | grep 'recorded capture "all"' && %{steps}=LATE
// LATE: trace n-all-0 lost: none ProfilerStep#2

// A start-up that fills the buffer leaves it all to the window of `default`.
// RUN: %{run} AUTOPROF_STEPS=default AUTOPROF_BUFFER_MB=1 %t long-start && %{steps}=DEFAULT
// DEFAULT: trace n-step-2 lost: none ProfilerStep#2 ProfilerStep#3 ProfilerStep#4
#include <autoprof/autoprof.hpp>
#include <cstdlib>

[[autoprof::range]] void work() {}

[[autoprof::step]] void step() {
  for (int i = 0; i < 5000; ++i) work();
}

struct LateCapture {
  ~LateCapture() {
    const autoprof::Capture capture("all");
    step();
  }
};

int main(int /*argc*/, char** argv) {
  const std::string mode = argv[1];
  if (mode == "exit-in-callback") {
    autoprof::setSchedule([](const std::string& /*kind*/, std::int64_t number) {
      work();
      if (number == 1) std::exit(0);
      return autoprof::Action::Record;
    });
  }
  if (mode == "late-capture") {
    static const LateCapture late;
    autoprof::setTraceReady([](const std::string& /*path*/) {});
  }
  if (mode == "long-start") {
    for (int i = 0; i < 200000; ++i) work();
    for (int i = 0; i < 3; ++i) step();
  }
  step();
  if (mode == "set") autoprof_set_option(argv[2], argv[3]);
  step();
}
