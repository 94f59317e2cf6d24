#include "html/heat_maps.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "model/purpose.h"
#include "report/phrases.h"
#include "report/series.h"
#include "support/format.h"
#include "write/step_tables.h"

namespace autoprof {
namespace {

constexpr size_t kMostColumns = 96;
constexpr size_t kMostRanks = 512;
constexpr size_t kMostSeries = 64;
constexpr size_t kMostSlowRanges = 3;

std::vector<float> inColumns(const std::vector<Nanos>& times, size_t stepsInColumn) {
  std::vector<float> columns((times.size() + stepsInColumn - 1) / stepsInColumn);
  for (size_t i = 0; i < times.size(); ++i) {
    float& column = columns[i / stepsInColumn];
    column = std::max(column, static_cast<float>(times[i]));
  }
  return columns;
}

void addTo(std::vector<Nanos>& sums, const std::vector<Nanos>& times) {
  sums.resize(times.size());
  std::transform(sums.begin(), sums.end(), times.begin(), sums.begin(), std::plus<>());
}

bool isStraggler(const Job& job, int rank) {
  return std::any_of(job.stragglers.begin(), job.stragglers.end(),
                     [&](const Straggler& slow) { return slow.rank == rank; });
}

/// Returns the processes in order of rank. If not all fit, the stragglers are among those kept.
std::vector<const Process*> shownRanks(const Job& job, size_t most) {
  std::vector<const Process*> ranks;
  ranks.reserve(job.processes.size());
  for (const Process& process : job.processes) ranks.push_back(&process);
  std::stable_partition(ranks.begin(), ranks.end(),
                        [&](const Process* rank) { return isStraggler(job, rank->info.rank); });
  ranks.resize(std::min(ranks.size(), most));
  std::sort(ranks.begin(), ranks.end());
  return ranks;
}

}  // namespace

void HeatMaps::add(const Process& process) {
  const Profile& profile = process.detail->profile;
  const StepSeries steps(profile);
  Row& row = rows_[process.files.front()];
  row.stepsInColumn = (steps.size() + kMostColumns - 1) / kMostColumns;

  std::vector<Nanos> durations;
  std::map<std::string_view, size_t> repeats;
  for (const uint32_t index : steps.steps()) {
    const Profile::Step& step = profile.steps()[index];
    if (durations.size() % row.stepsInColumn == 0) {
      row.columns.emplace_back(names_.keep(stepTitle(process.info, step.name)),
                               repeats[step.name]++);
    }
    durations.push_back(step.pace);
  }
  if (durations.empty()) {
    row.columns.emplace_back("whole trace", 0);
    durations.push_back(process.recorded);
  }
  row.step = inColumns(durations, row.stepsInColumn);

  std::vector<Nanos> onHost;
  std::vector<Nanos> onGpu;
  std::multimap<Nanos, std::pair<SeriesKey, Times>> largest;
  steps.forEach([&](const Series& series) {
    const std::vector<Nanos>& times = series.isGpuWork ? series.gpuSelf : series.cpuTotal;
    if (series.isGpuWork && isCommunicationKernel(series.name)) addTo(onGpu, times);
    if (!series.isGpuWork && purposeOf(series.name, series.category) == Purpose::Collective) {
      addTo(onHost, series.cpuSelf);
    }
    largest.insert({std::accumulate(times.begin(), times.end(), Nanos{0}),
                    {{series.name, series.isGpuWork}, inColumns(times, row.stepsInColumn)}});
    if (largest.size() > kMostSeries) largest.erase(largest.begin());
  });
  for (auto& [total, series] : largest) {
    row.series[{names_.keep(series.first.first), series.first.second}] = std::move(series.second);
  }

  const std::vector<Nanos>& collectives = onGpu.empty() ? onHost : onGpu;
  if (collectives.empty()) return;
  for (size_t i = 0; i < durations.size(); ++i) durations[i] -= collectives[i];
  row.outsideCollectives = inColumns(durations, row.stepsInColumn);
}

void HeatMaps::write(PageData& page, const Job& job, double share) const {
  if (job.processes.size() < 2) return;
  const auto rowOf = [&](const Process& rank) -> const Row& {
    return rows_.at(rank.files.front());
  };
  const std::vector<const Process*> ranks = shownRanks(job, roomFor(kMostRanks, share));
  const Row& shown = rowOf(job.processes[job.shown]);

  std::vector<std::pair<std::string, std::function<Times(const Row&)>>> maps;
  std::set<SeriesKey> slowRanges;
  for (const Straggler& slow : job.stragglers) {
    const SeriesKey key{slow.kernel.empty() ? slow.range : slow.kernel, !slow.kernel.empty()};
    if (slowRanges.size() == kMostSlowRanges || !slowRanges.insert(key).second) continue;
    maps.emplace_back("Time in " + quoteName(key.first), [key](const Row& row) {
      const auto times = row.series.find(key);
      return times == row.series.end() ? Times() : times->second;
    });
  }
  maps.emplace_back("Step time outside collectives", &Row::outsideCollectives);
  maps.emplace_back("Step time", &Row::step);
  maps.erase(std::remove_if(maps.begin(), maps.end(),
                            [&](const auto& map) { return map.second(shown).empty(); }),
             maps.end());

  std::string thinned;
  if (ranks.size() < job.processes.size()) {
    thinned = format("{} of {} ranks are here, the stragglers among them. ", ranks.size(),
                     job.processes.size());
  }
  if (shown.stepsInColumn > 1) {
    thinned += format("Each column is the slowest of {} steps.", shown.stepsInColumn);
  }
  const auto writeCells = [&](const Row& row, const Times& times) {
    for (const Column& column : shown.columns) {
      const auto place = static_cast<size_t>(
          std::find(row.columns.begin(), row.columns.end(), column) - row.columns.begin());
      page.value(place < times.size() ? static_cast<Nanos>(times[place]) : -1);
    }
  };
  page.object("heat", [&] {
    page.member("thinned", thinned);
    page.array("steps", shown.columns,
               [&](const Column& column) { page.value(page.indexOf(column.first)); });
    page.array("ranks", ranks, [&](const Process* rank) { page.value(rank->info.rank); });
    page.objects("maps", maps, [&](const auto& map) {
      page.member("title", map.first);
      page.array("rows", ranks, [&](const Process* rank) {
        page.array([&] { writeCells(rowOf(*rank), map.second(rowOf(*rank))); });
      });
    });
  });
}

}  // namespace autoprof
