#include "report/json_report.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "report/call_tree.h"
#include "report/json_lists.h"
#include "write/summary.h"

namespace autoprof {
namespace {

void writeTexts(JsonOutput& out, const std::vector<std::string>& texts) {
  writeList(out, "[", texts, "]", [&](const std::string& text) { out.write(Quoted{text}); });
}

void writeDistribution(JsonOutput& out, const Distribution& durations) {
  out.write(R"(, "mean_us": )", Micros{durations.mean()}, R"(, "p50_us": )",
            Micros{durations.percentile(50)}, R"(, "p99_us": )", Micros{durations.percentile(99)},
            R"(, "max_us": )", Micros{durations.max()});
}

void writeIdentity(JsonOutput& out, const Process& process) {
  const TraceInfo& info = process.info;
  out.write(R"({"file": )", Quoted{process.files.front()}, R"(, "rank": )", info.rank,
            R"(, "world_size": )", info.worldSize, R"(, "host": )", Quoted{info.host},
            R"(, "worker": )", Quoted{info.worker}, R"(, "pid": )", info.processId,
            R"(, "step_kind": )", Quoted{info.stepKind}, R"(, "dur_us": )",
            Micros{process.recorded}, ",\n", R"(  "files": )");
  writeTexts(out, process.files);
  writeList(out, ",\n  \"metadata\": {", info.metadata, "}",
            [&](const auto& entry) { out.write(Quoted{entry.first}, ": ", Quoted{entry.second}); });
}

void writeMetrics(JsonOutput& out, const Metrics& metrics) {
  if (metrics.empty()) return;
  writeList(out, R"(, "metrics": {)", metrics, "}",
            [&](const auto& metric) { out.write(Quoted{metric.first}, ": ", metric.second); });
}

void writeSteps(JsonOutput& out, const Profile& profile) {
  writeLines(out, "steps", profile.steps(), [&](const Profile::Step& step) {
    out.write(R"({"name": )", Quoted{step.name}, R"(, "dur_us": )", Micros{step.duration},
              R"(, "gpu_busy_us": )", Micros{step.gpuBusy}, R"(, "cut": )", jsonBool(step.cut));
    writeMetrics(out, step.metrics);
    out.write("}");
  });
}

void writeRangeName(JsonOutput& out, const Profile::Range& range) {
  out.write(R"("name": )", Quoted{range.name});
  if (!range.shapes.empty()) out.write(R"(, "shapes": )", Quoted{range.shapes});
}

void writeRanges(JsonOutput& out, const Profile& profile, Metric sortBy) {
  writeLines(out, "ranges", sortedRanges(profile, sortBy), [&](const Profile::Range* range) {
    out.write("{");
    writeRangeName(out, *range);
    out.write(R"(, "category": )", Quoted{reportedCategory(*range)}, R"(, "count": )", range->count,
              R"(, "cpu_total_us": )", Micros{range->cpuTotal}, R"(, "cpu_self_us": )",
              Micros{range->cpuSelf}, R"(, "gpu_total_us": )", Micros{range->gpuTotal},
              R"(, "gpu_self_us": )", Micros{range->gpuSelf}, R"(, "wall_us": )",
              Micros{range->wall});
    writeDistribution(out, range->durations);
    if (profile.hasHostMemory()) {
      out.write(R"(, "cpu_memory_bytes": )", range->memory.host, R"(, "cpu_self_memory_bytes": )",
                range->selfMemory.host);
    }
    if (profile.hasGpuMemory()) {
      out.write(R"(, "gpu_memory_bytes": )", range->memory.gpu, R"(, "gpu_self_memory_bytes": )",
                range->selfMemory.gpu);
    }
    writeMetrics(out, range->metrics);
    out.write("}");
  });
}

void writeWork(JsonOutput& out, std::string_view key, std::vector<const Profile::Work*> rows,
               GpuWork::Type type) {
  const auto isOther = [&](const Profile::Work* work) { return work->type != type; };
  rows.erase(std::remove_if(rows.begin(), rows.end(), isOther), rows.end());
  writeLines(out, key, rows, [&](const Profile::Work* work) {
    out.write(R"({"name": )", Quoted{work->name}, R"(, "count": )", work->durations.count(),
              R"(, "total_us": )", Micros{work->total});
    if (type != GpuWork::Type::Kernel) out.write(R"(, "bytes": )", work->bytes);
    writeDistribution(out, work->durations);
    out.write("}");
  });
}

void writeGpuTimeline(JsonOutput& out, const Profile::GpuTimeline& gpu) {
  out.write(",\n", R"(  "gpu": {"span_us": )", Micros{gpu.span}, R"(, "idle_us": )",
            Micros{gpu.idle}, R"(, "compute_us": )", Micros{gpu.compute}, R"(, "non_compute_us": )",
            Micros{gpu.span - gpu.idle - gpu.compute}, R"(, "comm_us": )",
            Micros{gpu.communication}, R"(, "comm_overlapped_us": )",
            Micros{gpu.communicationOverlapped}, R"(, "comm_overlap_pct": )");
  if (gpu.communication > 0) {
    out.write(roundedPercent(ratio(gpu.communicationOverlapped, gpu.communication)), "}");
  } else {
    out.write("null}");
  }
}

/// A flat list, as parsers limit how deep JSON may nest.
void writeCallTree(JsonOutput& out, const Profile& profile) {
  const std::vector<Profile::Node>& nodes = profile.callTree();
  const std::vector<Branch> branches = branchesOf(profile);
  std::vector<uint32_t> indices(nodes.size() - 1);
  std::iota(indices.begin(), indices.end(), 1);
  writeLines(out, "call_tree", indices, [&](uint32_t index) {
    const Profile::Node& node = nodes[index];
    out.write("{");
    writeRangeName(out, *node.range);
    out.write(R"(, "parent": )", node.parent == 0 ? "null" : std::to_string(node.parent - 1),
              R"(, "count": )", node.count, R"(, "cpu_total_us": )",
              Micros{branches[index].cpuTotal}, R"(, "cpu_self_us": )", Micros{node.cpuSelf},
              R"(, "gpu_total_us": )", Micros{branches[index].gpuTotal}, "}");
  });
}

void writeMemory(JsonOutput& out, const MemoryUse& memory) {
  writeLines(out, "memory", memory, [&](const auto& entry) {
    const SpaceUse& use = entry.second;
    out.write(R"({"space": )", Quoted{spaceName(entry.first)}, R"(, "start_bytes": )", use.atStart,
              R"(, "peak_bytes": )", use.peak, R"(, "end_bytes": )", use.atEnd,
              R"(, "peak_reserved_bytes": )", use.peakReserved, R"(, "peak_in": )",
              Quoted{use.peakIn}, R"(, "allocations": )", use.allocations);
    writeList(out, R"(, "step_growth_bytes": [)", use.growth, "]}",
              [&](int64_t bytes) { out.write(bytes); });
  });
}

void writeEnd(JsonOutput& out, const Process& process) {
  writeLines(out, "open_at_end", process.detail->clues.openAtEnd,
             [&](const Clues::OpenStack& stack) {
               out.write(R"({"tid": )", stack.threadId, R"(, "thread": )", Quoted{stack.threadName},
                         R"(, "innermost_us": )", Micros{stack.innermostFor}, R"(, "ranges": )");
               writeTexts(out, stack.ranges);
               out.write("}");
             });
  writeList(out, ",\n  \"lost\": {", process.losses.counts, "}",
            [&](const auto& loss) { out.write(Quoted{loss.first}, ": ", loss.second); });
  out.write(R"(, "notes": )");
  writeTexts(out, process.losses.notes);
}

void writeFindings(JsonOutput& out, const std::vector<Finding>& findings) {
  writeLines(out, "findings", findings, [&](const Finding& finding) {
    out.write(R"({"kind": )", Quoted{finding.kind}, R"(, "text": )", Quoted{finding.text},
              R"(, "range": )", Quoted{finding.range}, R"(, "time_pct": )",
              roundedPercent(finding.share));
    writeList(out, R"(, "ranks": [)", finding.ranks, "]}", [&](int rank) { out.write(rank); });
  });
}

}  // namespace

JsonReport::JsonReport(ByteWriter output, std::optional<Metric> sortBy)
    : out_(std::move(output)), sortBy_(sortBy) {
  out_.write(R"({"version": 1, "traces": [)");
}

void JsonReport::add(const Process& process) {
  const Profile& profile = process.detail->profile;
  out_.write(std::exchange(hasTraces_, true) ? ",\n " : "\n ");
  writeIdentity(out_, process);
  writeFindings(out_, process.findings);
  writeSteps(out_, profile);
  writeRanges(out_, profile, sortBy_.value_or(Metric::CpuTotal));
  const std::vector<const Profile::Work*> work = sortedWork(profile, sortBy_);
  writeWork(out_, "kernels", work, GpuWork::Type::Kernel);
  writeWork(out_, "copies", work, GpuWork::Type::Copy);
  writeWork(out_, "fills", work, GpuWork::Type::Fill);
  writeGpuTimeline(out_, profile.gpuTimeline());
  writeCallTree(out_, profile);
  writeMemory(out_, process.detail->memory);
  writeEnd(out_, process);
  out_.write("}");
}

void JsonReport::finish(const Report& report) {
  std::vector<Finding> findings;
  std::vector<std::pair<const Straggler*, const Job*>> stragglers;
  for (const Job& job : report.jobs) {
    findings.insert(findings.end(), job.findings.begin(), job.findings.end());
    for (const Straggler& straggler : job.stragglers) stragglers.emplace_back(&straggler, &job);
  }
  std::stable_sort(stragglers.begin(), stragglers.end(), [](const auto& a, const auto& b) {
    return a.first->excessOfAllRanges > b.first->excessOfAllRanges;
  });
  out_.write("]");
  writeLines(out_, "stragglers", stragglers, [&](const auto& entry) {
    const Straggler& slow = *entry.first;
    const TraceInfo& info = entry.second->processes.front().info;
    out_.write(R"({"rank": )", slow.rank, R"(, "range": )", Quoted{slow.range},
               R"(, "excess_us": )", Micros{slow.excess}, R"(, "usual_us": )", Micros{slow.usual},
               R"(, "all_ranges_excess_us": )", Micros{slow.excessOfAllRanges}, R"(, "kernel": )",
               Quoted{slow.kernel}, R"(, "others_wait_in": )", Quoted{slow.othersWaitIn},
               R"(, "worker": )", Quoted{info.worker}, R"(, "step_kind": )", Quoted{info.stepKind},
               "}");
  });
  writeFindings(out_, findings);
  writeLines(out_, "unread", report.unread, [&](const UnreadFile& unread) {
    out_.write(R"({"file": )", Quoted{unread.file}, R"(, "reason": )", Quoted{unread.reason}, "}");
  });
  out_.write("}\n");
  out_.flush();
}

}  // namespace autoprof
