#pragma once

#include <string>

#include "diff/diff.h"
#include "options/options.h"
#include "report/text_style.h"
#include "write/gzip.h"

namespace autoprof {

/// The path that the user gave and, for a folder, which of the runs in it was read.
std::string describeRecording(const Recording& side);

/// Only the rows that changed, unless all rows are asked for.
std::string renderDiff(const Diff& diff, const TableOptions& options, const TextStyle& style);

void writeDiffJson(const Diff& diff, const ByteWriter& output);

/// One line on why passing `--fail-over` would prove little; empty if there is no such doubt.
std::string describeDoubt(const Diff& diff);

/// One line on why `--fail-over` fails; empty if it does not.
std::string describeFailures(const Diff& diff);

}  // namespace autoprof
