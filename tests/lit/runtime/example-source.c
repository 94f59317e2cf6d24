// A source that nothing else names appears in every output, with its argument, metric and flow.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %clang %s %link-runtime -o program
// DEFINE: %{run} = env LD_PRELOAD=%build-dir/tests/example_source/libautoprof_rt.so.1
// RUN: %{run} AUTOPROF_STEPS=1:4 AUTOPROF_DIR=a AUTOPROF_OUTPUTS=trace,summary,folded ./program
// RUN: %{run} AUTOPROF_STEPS=1:4 AUTOPROF_DIR=raw AUTOPROF_OUTPUTS=raw ./program
// RUN: not --crash %{run} AUTOPROF_TRIGGER=crash AUTOPROF_KEEP_STEPS=4 AUTOPROF_DIR=crash ./program abort
//
// RUN: %autoprof merge raw -o raw.json && %autoprof merge crash -o crash.json
// RUN: gunzip -c a/*/*/*.json.gz > trace.json
// RUN: for trace in trace.json raw.json crash.json; do \
// RUN:   %show-trace $trace --args | FileCheck %s --check-prefix=TRACE && \
// RUN:   test "$(grep -c '"ph":"f","bp":"e","cat":"flow"' $trace)" = 3 || exit 1; \
// RUN: done
// TRACE:         thread example engine
// TRACE-COUNT-3:   transfer {{.*}}arguments={"peer": "<node 2>"} metrics={"packets": 25}
// TRACE-NOT:       transfer
//
// RUN: cat a/*/*/*.summary.txt | FileCheck %s --check-prefixes=TABLE,NOTE
// RUN: for run in a raw; do %autoprof report $run | FileCheck %s --check-prefixes=TABLE,NOTE || exit 1; done
// RUN: %autoprof report crash | FileCheck %s --check-prefix=TABLE
// TABLE:      Metrics, in all {{(cache_misses cycles instructions )?}}packets
// TABLE:      transfer 75
// NOTE:       the example's device is made up
//
// RUN: grep "^transfer [1-9]" a/*/*/*.folded
// RUN: %autoprof report raw --format csv | grep ",transfer,.*packets.*75"
// RUN: %autoprof report raw --format json | grep '"packets": 75'
// RUN: %autoprof report raw --format html | grep "packets"
// RUN: %autoprof diff a raw --format json | grep '"packets"'
#include <autoprof/autoprof.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char** words) {
  for (int step = 0; step < 6; ++step) {
    const autoprof_token token = autoprof_step_begin(NULL);
    if (count > 1 && step == 5) abort();
    usleep(100000);
    autoprof_step_end(token);
  }
}
