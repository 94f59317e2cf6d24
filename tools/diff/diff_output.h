#pragma once

#include <string>

#include "diff/diff.h"
#include "options/options.h"
#include "report/text_style.h"
#include "write/gzip.h"

namespace autoprof {

/// Only the rows that changed, unless all rows are asked for.
std::string renderDiff(const Diff& diff, const TableOptions& options, const TextStyle& style);

void writeDiffJson(const Diff& diff, const ByteWriter& output);

/// One line on why `--fail-over` fails; empty if it does not.
std::string describeFailures(const Diff& diff);

}  // namespace autoprof
