#include "write/gpu_rows.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "write/row_labels.h"

namespace autoprof {
namespace {

// Above any stream id in practice.
constexpr uint32_t kFirstSpareRow = 1'000'000;

std::string_view workCategory(GpuWork::Type type) {
  constexpr std::string_view kNames[] = {"kernel", "gpu_memcpy", "gpu_memset", "cuda_sync"};
  return kNames[static_cast<size_t>(type)];
}

double rounded(double value) {
  return std::isfinite(value) ? std::round(value * 1e6) / 1e6 : 0;
}

void writeKernelArguments(JsonOutput& out, const KernelLaunch& kernel) {
  out.write(R"(,"grid":[)", kernel.grid[0], ",", kernel.grid[1], ",", kernel.grid[2],
            R"(],"block":[)", kernel.block[0], ",", kernel.block[1], ",", kernel.block[2],
            R"(],"registers per thread":)", kernel.registersPerThread, R"(,"shared memory":)",
            kernel.sharedMemory);
  if (kernel.blocksPerSm > 0) {
    out.write(R"(,"blocks per SM":)", rounded(kernel.blocksPerSm), R"(,"warps per SM":)",
              rounded(kernel.warpsPerSm), R"(,"est. achieved occupancy %":)",
              std::lround(kernel.occupancyPercent));
  }
}

std::string deviceLabel(uint32_t id, const std::vector<Device>& devices) {
  const std::string label = "GPU " + std::to_string(id);
  const auto device =
      std::find_if(devices.begin(), devices.end(), [&](const Device& d) { return d.id == id; });
  return device == devices.end() ? label : label + " (" + device->name + ")";
}

/// Slices on one row must nest, so those that cross another go on further rows.
class RowPacker {
 public:
  /// Slices must come by start, longest first.
  size_t place(Nanos start, Nanos end) {
    for (size_t row = 0;; ++row) {
      if (row == openEnds_.size()) openEnds_.emplace_back();
      std::vector<Nanos>& ends = openEnds_[row];
      while (!ends.empty() && ends.back() <= start) ends.pop_back();
      if (ends.empty() || end <= ends.back()) {
        ends.push_back(end);
        return row;
      }
    }
  }

 private:
  std::vector<std::vector<Nanos>> openEnds_;
};

}  // namespace

void GpuRows::extend(Extents& extents, const StreamKey& stream, const Item& item) {
  Item& extent = extents.try_emplace(stream, item).first->second;
  extent.start = std::min(extent.start, item.start);
  extent.end = std::max(extent.end, item.end);
}

void GpuRows::addWork(const SliceStack& launchStack, const GpuWork& work) {
  const size_t depth = launchStack.size();
  const Item item{work.start,
                  work.end,
                  &work,
                  nullptr,
                  depth > 1 ? launchStack[depth - 2].id : 0,
                  depth > 0 ? launchStack.back().number : 0};
  // A wait begins and ends in the middle of kernels, so waits have a row of their own.
  const bool isSync = work.type == GpuWork::Type::Sync;
  const StreamKey stream{work.device, isSync ? GpuWork::kNoStream : work.stream};
  streams_[stream].push_back(item);
  if (!isSync && depth > 1) extend(openExtents_[item.externalId], stream, item);
}

void GpuRows::endSlice(const SliceStack& stack) {
  if (openExtents_.empty()) return;
  const Slice& slice = stack.back();
  const auto ended = openExtents_.extract(slice.id);
  if (!ended) return;
  for (const auto& [stream, extent] : ended.mapped()) {
    if (stack.size() > 1) extend(openExtents_[stack[stack.size() - 2].id], stream, extent);
    // Tools would list a mirrored step twice.
    if (slice.type->category == Category::Step) continue;
    streams_[stream].push_back({extent.start, extent.end, extent.work, slice.type, slice.id, 0});
  }
}

void GpuRows::write(JsonOutput& out, Nanos base, const std::vector<Device>& devices) {
  int64_t labelledDevice = -1;
  for (auto& [stream, items] : streams_) {
    if (const uint32_t device = stream.first; device != labelledDevice) {
      labelProcess(out, device, deviceLabel(device, devices), kFirstSpareRow + device);
      labelledDevice = device;
    }
    writeStream(out, base, stream, items);
  }
}

void GpuRows::writeStream(JsonOutput& out, Nanos base, const StreamKey& stream,
                          std::vector<Item>& items) {
  // At equal times viewers take the first slice in the file for the parent.
  std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) {
    return std::tuple(a.start, b.end, !a.mirror, a.externalId) <
           std::tuple(b.start, a.end, !b.mirror, b.externalId);
  });
  const auto device = stream.first;
  const auto streamId = stream.second;
  const bool holdsWaits = streamId == GpuWork::kNoStream;
  const std::string label = holdsWaits ? "waits" : "stream " + std::to_string(streamId);

  RowPacker packer;
  std::vector<uint32_t> rowIds;
  for (const Item& item : items) {
    const size_t row = packer.place(item.start, item.end);
    if (row == rowIds.size()) {
      rowIds.push_back(row == 0 && !holdsWaits ? streamId : kFirstSpareRow + spareRowCount_++);
      labelThread(out, device, rowIds[row], row == 0 ? label : label + " (overlap)",
                  std::min(streamId, kFirstSpareRow));
    }
    const auto writePlace = [&] {
      out.write(R"("pid":)", device, R"(,"tid":)", rowIds[row], R"(,"ts":)",
                Micros{item.start - base});
    };
    const std::string_view name = item.mirror ? item.mirror->name : item.work->name;
    std::string& quotedName = quotedNames_[name];
    if (quotedName.empty()) quotedName = jsonString(name);

    out.write(",\n", R"({"ph":"X","cat":")",
              item.mirror ? "gpu_user_annotation" : workCategory(item.work->type), R"(","name":)",
              quotedName, ",");
    writePlace();
    out.write(R"(,"dur":)", Micros{item.end - item.start}, R"(,"args":{"External id":)",
              item.externalId);
    if (!item.mirror) writeWork(out, item);
    out.write("}}");
    if (item.correlation != 0 && !holdsWaits) {
      out.write(",\n", R"({"ph":"f","cat":"ac2g","name":"ac2g","bp":"e","id":)", item.correlation,
                ",");
      writePlace();
      out.write("}");
    }
  }
}

void GpuRows::writeWork(JsonOutput& out, const Item& item) {
  const GpuWork& work = *item.work;
  out.write(R"(,"device":)", work.device, R"(,"context":)", work.context);
  if (work.type == GpuWork::Type::Sync) {
    // Tools take every event with a "stream" for time in which the GPU was busy.
    if (work.stream != GpuWork::kNoStream) out.write(R"(,"waited for stream":)", work.stream);
    return;
  }
  out.write(R"(,"stream":)", work.stream, R"(,"correlation":)",
            item.correlation != 0 ? item.correlation : int64_t{work.correlation});
  if (work.type == GpuWork::Type::Kernel) {
    writeKernelArguments(out, work.kernel);
  } else {
    const auto nanos = static_cast<double>(work.end - work.start);
    out.write(R"(,"bytes":)", work.bytes, R"json(,"memory bandwidth (GB/s)":)json",
              rounded(static_cast<double>(work.bytes) / nanos));
  }
  if (work.graphId != 0) {
    out.write(R"(,"graph id":)", work.graphId, R"(,"graph node id":)", work.graphNodeId);
  }
  if (!work.capturedIn.empty()) out.write(R"(,"captured in":)", Quoted{work.capturedIn});
}

}  // namespace autoprof
