#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "autoprof/abi.h"
#include "format/shape_packer.h"
#include "log/fixed_text.h"
#include "log/sites.h"

namespace autoprof {

/// What a call's describers said about it.
struct Description {
  std::string_view label;
  std::string_view kind;
  std::string_view shapes;  ///< packed
};

/// The runtime's side of an autoprof_describer. Each thread has one.
class Describer : private autoprof_describer {
 public:
  Describer();

  autoprof_describer* start(bool wantsShapes) {
    wants_shapes = wantsShapes;
    label_.clear();
    kind_.clear();
    shapes_.clear();
    textCut_ = false;
    return this;
  }

  /// Valid until the next `start`.
  Description result() const { return {label_.view(), kind_.view(), shapes_.bytes()}; }
  bool wasCut() const { return textCut_ || shapes_.overflowed(); }

  /// Whether any call in this process has had a parameter described.
  static bool anyShapesSeen();
  /// For when a module is unloaded, and another's strings may take the same addresses.
  static void forgetAddresses();

 private:
  /// A parameter's strings are constants, so their addresses save copying them at every call.
  struct KnownParameter {
    const char* name = nullptr;
    const char* type = nullptr;
    SiteId site = 0;
    uint32_t era = 0;
  };

  static Describer& from(autoprof_describer* base) { return *static_cast<Describer*>(base); }
  static void addParameter(autoprof_describer* base, const char* name, const char* type);
  void addNewParameter(KnownParameter& place, const char* name, const char* type);

  bool textCut_ = false;
  ShapePacker shapes_;
  FixedText<512> label_;
  FixedText<512> kind_;
  std::array<KnownParameter, 256> known_;
};

}  // namespace autoprof
