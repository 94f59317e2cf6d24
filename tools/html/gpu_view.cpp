#include "html/gpu_view.h"

#include <algorithm>
#include <array>
#include <utility>

#include "model/kernel_class.h"
#include "report/gpu_tables.h"
#include "support/format.h"

namespace autoprof {
namespace {

/// Returns pointers to the entries with the most time, and says in `note` if others are left out.
template <class Map>
auto longestOf(const Map& map, size_t most, std::string& note) {
  std::vector<const typename Map::value_type*> entries;
  entries.reserve(map.size());
  for (const auto& entry : map) entries.push_back(&entry);
  if (entries.size() <= most) return entries;
  note = format("The {} of {} with the most time are here; --format json has all.", most,
                entries.size());
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto* a, const auto* b) { return a->second.total > b->second.total; });
  entries.resize(most);
  return entries;
}

/// A rate that is over the peak is -1.
std::array<double, 2> rateAndPeak(const Rate& rate) {
  return {rate.isOverPeak() ? -1 : rate.value, rate.peak};
}

void writeKernelClasses(PageData& page, const Profile& profile) {
  KernelClasses classes = kernelClassesOf(profile);
  if (!areWorthShowing(classes)) classes.clear();
  page.objects("kernelClasses", classes, [&](const auto& entry) {
    page.member("name", page.indexOf(nameOf(entry.first)));
    page.member("count", entry.second.count);
    page.member("total", entry.second.total);
  });
}

}  // namespace

void writeGpuView(PageData& page, const Detail& detail, size_t most, Thinned& thinned) {
  writeKernelClasses(page, detail.profile);
  std::string note;
  page.objects("rates", longestOf(detail.rates.operators, most, note), [&](const auto* entry) {
    const auto& [shape, times] = *entry;
    page.member("name", page.indexOf(shape.name));
    page.member("shapes", page.indexOf(shape.operands));
    page.member("precision", page.indexOf(shape.precision));
    page.member("count", times.count);
    page.member("total", times.total);
    page.array("flops", rateAndPeak(flopRateOf(shape, times)));
    page.array("bytes", rateAndPeak(byteRateOf(shape, times)));
  });
  if (!note.empty()) thinned["rates"] = std::exchange(note, {});

  const auto collectives = longestOf(detail.rates.collectives, most, note);
  page.objects("collectives", collectives, [&](const auto* entry) {
    const auto& [collective, times] = *entry;
    page.member("name", page.indexOf(collective.name));
    page.member("ranks", collective.ranks.value_or(0));
    page.member("bytes", collective.bytes.value_or(0));
    page.member("busBytes", collective.busBytes().value_or(0));
    page.member("count", times.count);
    page.member("total", times.total);
    page.member("shortest", times.shortest);
  });
  if (!note.empty()) thinned["collectives"] = note;
}

}  // namespace autoprof
