#include "report/gpu_peaks.h"

#include <algorithm>
#include <initializer_list>

#include "support/text.h"

namespace autoprof {
namespace {

/// Rates of matrix products are in TFLOP/s, and are 0 where there is none or it is not published.
struct DataSheet {
  std::string_view glob;
  int64_t multiprocessors;
  double fp64, fp32, tf32, fp16, bf16, fp8, int8;
  double gigabytes;  ///< a second, of its memory
};

// The first that matches counts.
constexpr DataSheet kDataSheets[] = {
    {"*V100-SXM2*", 80, 7.8, 15.7, 0, 125, 0, 0, 0, 900},
    {"*V100-DGXS*", 80, 7.8, 15.7, 0, 125, 0, 0, 0, 900},
    {"*V100-PCIE*", 80, 7, 14, 0, 112, 0, 0, 0, 900},
    {"* T4", 40, 0, 8.1, 0, 65, 0, 0, 130, 320},
    {"*A100-SXM4-80GB", 108, 19.5, 19.5, 156, 312, 312, 0, 624, 2039},
    {"*A100 80GB PCIe", 108, 19.5, 19.5, 156, 312, 312, 0, 624, 1935},
    {"*A100-*-40GB", 108, 19.5, 19.5, 156, 312, 312, 0, 624, 1555},
    {"*A100-*", 108, 19.5, 19.5, 156, 312, 312, 0, 624, 0},
    {"* A10", 72, 0, 31.2, 62.5, 125, 125, 0, 250, 600},
    {"* L4", 58, 0, 30.3, 60, 121, 121, 242, 242, 300},
    {"* L40S", 142, 0, 91.6, 183, 362, 362, 733, 733, 864},
    {"* H100 80GB HBM3", 132, 67, 67, 494.7, 989.4, 989.4, 1979, 1979, 3350},
    {"* H100 PCIe", 114, 51, 51, 378, 756, 756, 1513, 1513, 2000},
    {"* H100 NVL", 132, 60, 60, 417.5, 835.5, 835.5, 1670, 1670, 3900},
    {"* H800", 132, 0, 67, 494.7, 989.4, 989.4, 1979, 1979, 3350},
    {"* H200", 132, 67, 67, 494.7, 989.4, 989.4, 1979, 1979, 4800},
    {"* H200 NVL", 132, 60, 60, 417.5, 835.5, 835.5, 1670, 1670, 4800},
    {"* B200", 148, 37, 75, 1100, 2250, 2250, 4500, 4500, 7700},
    {"* MI210", 104, 45.3, 45.3, 0, 181, 181, 0, 181, 1638},
    // Each of the two dies of these is a device.
    {"* MI250*", 104, 45.3, 45.3, 0, 181, 181, 0, 181, 1638},
    {"* MI250X*", 110, 47.9, 47.9, 0, 191.5, 191.5, 0, 191.5, 1638},
    {"* MI300X*", 304, 163.4, 163.4, 653.7, 1307.4, 1307.4, 2615, 2615, 5300},
    {"* MI325X*", 304, 163.4, 163.4, 653.7, 1307.4, 1307.4, 2615, 2615, 6000},
    {"* MI355X*", 256, 78.6, 157.3, 0, 2517, 2517, 5033, 5033, 8000},
};

const DataSheet* dataSheetOf(const Device& device) {
  const auto count = std::find_if(device.properties.begin(), device.properties.end(),
                                  [](const auto& property) { return property.first == "numSms"; });
  for (const DataSheet& sheet : kDataSheets) {
    // A partition of a GPU may have the name of the whole.
    const bool isWhole = count == device.properties.end() || count->second == sheet.multiprocessors;
    if (isWhole && matchesGlob(sheet.glob, device.name)) return &sheet;
  }
  return nullptr;
}

}  // namespace

Peaks peaksOf(const Device& device, std::string_view precision) {
  const DataSheet* sheet = dataSheetOf(device);
  if (!sheet) return {};
  const std::pair<std::string_view, double> rates[] = {
      {"fp64", sheet->fp64}, {"fp32", sheet->fp32}, {"tf32", sheet->tf32}, {"fp16", sheet->fp16},
      {"bf16", sheet->bf16}, {"fp8", sheet->fp8},   {"int8", sheet->int8}};
  Peaks peaks{0, sheet->gigabytes * 1e9, 0};
  for (const auto& [name, rate] : rates) {
    if (name == precision) peaks.flops = rate * 1e12;
  }
  peaks.mostFlops = precision.empty() ? sheet->tf32 * 1e12 : peaks.flops;
  return peaks;
}

std::string_view precisionOfFloatKernel(const Device* device, std::string_view kernel) {
  const auto hasAny = [&](std::initializer_list<std::string_view> parts) {
    return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) {
      return kernel.find(part) != std::string_view::npos;
    });
  };
  if (hasAny({"tf32", "xf32", "tfloat32", "tensorop_s1688", "_S_MX_"})) return "tf32";
  if (hasAny({"sgemm", "scudnn", "simt", "ffma", "gemv", "gemmSN", "gemmk1", "Cijk_"}))
    return "fp32";
  const DataSheet* sheet = device ? dataSheetOf(*device) : nullptr;
  return sheet && sheet->tf32 == 0 ? "fp32" : "";
}

}  // namespace autoprof
