#pragma once

#include <cstdint>
#include <string_view>

#include "read/json.h"

namespace autoprof {

/// The members that all dialects of Chrome's format give an event, found in one pass.
struct ChromeEvent {
  explicit ChromeEvent(const Json& event) : json(event) {
    for (const Json& member : event) {
      const std::string_view key = member.key;
      if (key == "ph")
        phase = member.text.empty() ? phase : member.text[0];
      else if (key == "ts")
        ts = &member;
      else if (key == "cat")
        category = member.text;
      else if (key == "dur")
        dur = &member;
      else if (key == "pid")
        pid = &member;
      else if (key == "tid")
        tid = &member;
      else if (key == "name")
        name = member.text;
      else if (key == "args")
        args = &member;
    }
  }
  const Json& operator[](std::string_view argument) const { return (*args)[argument]; }

  const Json& json;
  char phase = 0;
  std::string_view category;
  std::string_view name;
  const Json* ts = &kJsonNull;
  const Json* dur = &kJsonNull;
  const Json* pid = &kJsonNull;
  const Json* tid = &kJsonNull;
  const Json* args = &kJsonNull;
};

template <class Integer = uint32_t>
Integer integerOf(const Json& value) {
  return static_cast<Integer>(value.integer().value_or(0));
}

}  // namespace autoprof
