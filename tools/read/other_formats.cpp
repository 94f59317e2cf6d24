#include "read/other_formats.h"

#include <algorithm>

#include "read/gunzip.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Its JSON, or one of its tables of traces as CSV.
bool isRocprofResult(std::string_view head) {
  const size_t first = head.find_first_not_of("{ \t\r\n");
  return first != std::string_view::npos &&
         (startsWith(head.substr(first), R"("rocprofiler-sdk-tool")") ||
          startsWith(head, R"("Kind","Agent_Id")") || startsWith(head, R"("Domain","Function")"));
}

/// XPlane and Perfetto's format both start with field 1, whose tag is a line feed.
bool isProtobuf(std::string_view head) {
  constexpr size_t kTagsWithin = 16;
  const std::string_view start = head.substr(0, kTagsWithin);
  return startsWith(head, "\n") && std::any_of(start.begin(), start.end(), [](char byte) {
           return static_cast<unsigned char>(byte) < ' ' && !holds("\t\r\n", {&byte, 1});
         });
}

std::string protobufFormat(std::string_view head, std::string_view path) {
  if (holds(path, ".xplane.") || holds(head, "/host:") || holds(head, "/device:") ||
      holds(head, "Task Environment")) {
    return format(
        "is an XPlane file of JAX's or TensorFlow's profiler; give the *.trace.json.gz that JAX "
        "writes beside it, or convert it with `pip install xprof` and `python -c \"import sys; "
        "from xprof.convert.raw_to_tool_data import xspace_to_tool_data as convert; "
        "print(convert(sys.argv[1:], 'trace_viewer', {{}})[0])\" {} > trace.json`",
        printable(path));
  }
  return format(
      "is a protobuf file, such as a Perfetto trace or rocprofv3's .pftrace; convert it with "
      "Perfetto's `traceconv json {} trace.json`",
      printable(path));
}

}  // namespace

std::string otherFormat(std::string_view head, std::string_view path) {
  using namespace std::string_view_literals;
  constexpr std::string_view kUtf16 = "is in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`";
  constexpr std::string_view kSnapshot =
      "is a Python pickle, such as a memory snapshot; open that at https://pytorch.org/memory_viz, "
      "and give autoprof the *.pt.trace.json.gz beside it";
  constexpr std::pair<std::string_view, std::string_view> kFormats[] = {
      {"NVR\0"sv, "is an Nsight Compute report; open it with ncu-ui"},
      {"\x80\x02", kSnapshot},
      {"\x80\x03", kSnapshot},
      {"\x80\x04", kSnapshot},
      {"\x80\x05", kSnapshot},
      {"\xFF\xFE", kUtf16},
      {"\xFE\xFF", kUtf16},
      {kGzipMagic, "is gzip'd twice; unpack it once with gunzip"},
      {"PK\x03\x04", "is a zip archive; unpack it first"},
      {"\x28\xB5\x2F\xFD", "is compressed with zstd; unpack it first"},
      {"\xFD\x37zXZ", "is compressed with xz; unpack it first"},
      {"BZh", "is compressed with bzip2; unpack it first"},
      {"version https://git-lfs", "is a Git LFS pointer; get the file with `git lfs pull`"},
  };
  for (const auto& [magic, meaning] : kFormats) {
    if (startsWith(head, magic)) return std::string(meaning);
  }
  if (startsWith(head, "NVIDIA Tegra Profiler Report")) {
    return format(
        "is an Nsight Systems report; convert it with `nsys export --type sqlite {}`, and give "
        "autoprof the .sqlite file",
        printable(path));
  }
  if (isRocprofResult(head))
    return format("is a result of rocprofv3, and no Chrome trace; {}", kRocprofWayOut);
  if (isProtobuf(head)) return protobufFormat(head, path);
  constexpr size_t kTarMagicAt = 257;
  if (head.size() > kTarMagicAt && head.substr(kTarMagicAt, 5) == "ustar" &&
      head.find('\0') < kTarMagicAt) {
    return "is a tar archive; unpack it first";
  }
  return {};
}

}  // namespace autoprof
