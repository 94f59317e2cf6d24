#pragma once

#include <string_view>

#include "autoprof/abi.h"
#include "record/fixed_text.h"
#include "trace/shapes.h"

namespace autoprof {

/// What a call's describers said about it.
struct Description {
  std::string_view label;
  std::string_view kind;
  std::string_view shapes;
};

/// The runtime's side of an autoprof_describer. Each thread has one.
class Describer : private autoprof_describer {
 public:
  Describer();

  autoprof_describer* start(bool wantsShapes);
  /// Valid until the next `start`.
  Description finish() const;

  /// Whether any call in this process has had a parameter described.
  static bool anyShapesSeen();

 private:
  static Describer& from(autoprof_describer* base) { return *static_cast<Describer*>(base); }

  FixedText<512> label_;
  FixedText<512> kind_;
  ShapePacker shapes_;
  bool textCut_ = false;
};

}  // namespace autoprof
