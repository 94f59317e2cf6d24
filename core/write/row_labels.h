// The metadata events that name and order a trace's rows. Each is preceded by a comma.
#pragma once

#include <cstdint>
#include <string_view>

#include "write/json_output.h"

namespace autoprof {

inline void labelRow(JsonOutput& out, std::string_view level, int64_t pid, int64_t tid,
                     std::string_view name, int64_t order) {
  out.write(",\n", R"({"ph":"M","name":")", level, R"(_name","pid":)", pid, R"(,"tid":)", tid,
            R"(,"ts":0,"args":{"name":)", Quoted{name}, "}}");
  out.write(",\n", R"({"ph":"M","name":")", level, R"(_sort_index","pid":)", pid, R"(,"tid":)", tid,
            R"(,"ts":0,"args":{"sort_index":)", order, "}}");
}

inline void labelProcess(JsonOutput& out, int64_t pid, std::string_view name, int64_t order) {
  labelRow(out, "process", pid, 0, name, order);
}

inline void labelThread(JsonOutput& out, int64_t pid, int64_t tid, std::string_view name,
                        int64_t order) {
  labelRow(out, "thread", pid, tid, name, order);
}

}  // namespace autoprof
