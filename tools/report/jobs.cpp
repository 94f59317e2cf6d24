#include "report/jobs.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "report/phrases.h"
#include "support/format.h"
#include "support/text.h"
#include "write/text_table.h"

namespace autoprof {
namespace {

using Ranks = std::map<int, MeasuredProcess*>;

/// A job has each rank once. Ranks that no launcher started have run ids of their own, so those
/// only decide where there is a choice.
std::vector<Ranks> groupRanks(std::vector<MeasuredProcess>& processes) {
  std::vector<Ranks> groups;
  for (MeasuredProcess& measured : processes) {
    const TraceInfo& info = measured.process.info;
    Ranks* home = nullptr;
    for (Ranks& group : groups) {
      const TraceInfo& member = group.begin()->second->process.info;
      if (group.count(info.rank) || !playSameRole(info, member)) continue;
      const bool isSameRun = runIdOf(info) == runIdOf(member);
      if (!home || isSameRun) home = &group;
      if (isSameRun) break;
    }
    (home ? *home : groups.emplace_back())[info.rank] = &measured;
  }
  return groups;
}

Finding describe(const Straggler& straggler) {
  std::string text =
      format("Rank {} spends {} a step in {}{}, where the others spend {}.", straggler.rank,
             formatDuration(straggler.usual + straggler.excess),
             startsWith(straggler.range, kOwnStepName) ? "the step's own code"
                                                       : quoteName(straggler.range),
             straggler.kernel.empty() ? "" : " on the GPU", formatDuration(straggler.usual));
  if (!straggler.kernel.empty() && straggler.kernel != straggler.range)
    text += format(" The kernel that differs most is {}.", quoteName(straggler.kernel));
  if (ratio(straggler.excess, straggler.excessOfAllRanges) < 0.8)
    text +=
        format(" Over all ranges it loses {} a step.", formatDuration(straggler.excessOfAllRanges));
  if (!straggler.othersWaitIn.empty())
    text += format(" The others wait for it in {}.", quoteName(straggler.othersWaitIn));
  return {"straggler", "Straggler", text, straggler.range, 0, {straggler.rank}};
}

bool isAboutWaiting(const Finding& finding) {
  return finding.kind == "exposed_communication" || finding.kind == "sync_wait";
}

/// Which of two findings of one kind tells more. A slow step's cause is on the rank that did not
/// wait in it.
bool tellsMore(const Finding& a, const Finding& b) {
  const auto merit = [](const Finding& finding) {
    const Purpose purpose = purposeOf(finding.range, Category::Range);
    const bool blamesWait = purpose == Purpose::Collective || purpose == Purpose::Wait;
    return std::pair(!blamesWait, finding.share);
  };
  return merit(a) > merit(b);
}

std::vector<Finding> gatherFindings(const Job& job) {
  const std::vector<Finding>& ofShown = job.processes[job.shown].findings;
  std::vector<Finding> findings;
  for (const Process& process : job.processes) {
    for (const Finding& finding : process.findings) {
      const auto isOfKind = [&](const Finding& other) { return other.kind == finding.kind; };
      // What the straggler does not wait for itself is the others' wait for it.
      if (!job.stragglers.empty() && isAboutWaiting(finding) &&
          std::none_of(ofShown.begin(), ofShown.end(), isOfKind)) {
        continue;
      }
      const auto known = std::find_if(findings.begin(), findings.end(), isOfKind);
      if (known == findings.end() || job.processes.size() == 1) {
        findings.push_back(finding);
        continue;
      }
      known->ranks.push_back(process.info.rank);
      const bool followsStraggler = !job.stragglers.empty() && isAboutWaiting(finding);
      if (followsStraggler ? &process.findings == &ofShown : tellsMore(finding, *known)) {
        std::vector<int> ranks = std::move(known->ranks);
        std::rotate(ranks.begin(), ranks.end() - 1, ranks.end());
        *known = finding;
        known->ranks = std::move(ranks);
      }
    }
  }
  // Those that are not about time, such as lost events, bear on all the others.
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::tuple(a.kind == "crash", a.share == 0, a.share) >
           std::tuple(b.kind == "crash", b.share == 0, b.share);
  });

  if (job.stragglers.empty()) return findings;
  Finding worst = describe(job.stragglers.front());
  for (size_t i = 1; i < job.stragglers.size(); ++i) worst.ranks.push_back(job.stragglers[i].rank);
  worst.share =
      ratio(job.stragglers.front().excessOfAllRanges, job.processes[job.shown].stepTime.median);
  const auto isCrash = [](const Finding& finding) { return finding.kind == "crash"; };
  findings.insert(std::find_if_not(findings.begin(), findings.end(), isCrash), std::move(worst));
  return findings;
}

bool hasWholeStep(const Process& process) {
  return std::any_of(process.steps.begin(), process.steps.end(),
                     [](const Profile::Step& step) { return !step.cut; });
}

size_t mostTelling(const Job& job) {
  for (size_t i = 0; i < job.processes.size(); ++i) {
    const std::vector<Finding>& findings = job.processes[i].findings;
    if (!findings.empty() && findings.front().kind == "crash") return i;
  }
  const auto tells = [&](const Process& process) {
    if (!job.stragglers.empty()) return process.info.rank == job.stragglers.front().rank;
    return !process.steps.empty() && process.steps.back().cut;
  };
  const auto found = std::find_if(job.processes.begin(), job.processes.end(), tells);
  return found == job.processes.end() ? 0 : static_cast<size_t>(found - job.processes.begin());
}

}  // namespace

std::string runIdOf(const TraceInfo& info) {
  const auto found = info.options.find("run_id");
  return found == info.options.end() ? "" : found->second;
}

bool playSameRole(const TraceInfo& a, const TraceInfo& b) {
  // Other tools' traces have no options, and their process names say nothing of a role.
  const bool haveRoles = !a.options.empty() && !b.options.empty();
  return (!haveRoles || a.worker == b.worker) && a.stepKind == b.stepKind;
}

std::string ranksOf(const Finding& finding, const Job& job) {
  if (job.processes.size() == 1 || finding.kind == "straggler") return {};
  std::string ranks = describeRanks(finding.ranks);
  if (finding.ranks.size() == 1) return ranks;
  return format("{} (figures of rank {})", ranks, finding.ranks.front());
}

std::vector<Job> formJobs(std::vector<MeasuredProcess> processes) {
  std::vector<Job> jobs;
  for (const Ranks& ranks : groupRanks(processes)) {
    Job& job = jobs.emplace_back();
    std::vector<const RankCosts*> costs;
    const bool hasSteps = std::any_of(ranks.begin(), ranks.end(), [](const auto& rank) {
      return !rank.second->process.steps.empty();
    });
    for (const auto& [rank, measured] : ranks) {
      // A rank that finished no step has no time per step.
      if (!hasSteps || hasWholeStep(measured->process)) costs.push_back(&measured->costs);
      job.processes.push_back(std::move(measured->process));
    }
    compareRanks(costs, job);
    job.shown = mostTelling(job);
    job.findings = gatherFindings(job);
  }
  return jobs;
}

}  // namespace autoprof
