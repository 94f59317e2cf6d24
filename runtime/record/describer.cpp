#include "record/describer.h"

#include <atomic>

#include "record/loss_counts.h"

namespace autoprof {
namespace {

std::atomic<bool> shapesSeen{false};

/// Returns whether the text had to be cut.
template <class Text>
bool keepFirst(Text& kept, const char* text, size_t length) {
  return text && kept.view().empty() && !kept.assign({text, length});
}

}  // namespace

Describer::Describer() : autoprof_describer{} {
  parameter = [](autoprof_describer* self, const char* name, const char* type) {
    if (self->wants_shapes) from(self).shapes_.addParameter(name ? name : "", type ? type : "");
  };
  dims = [](autoprof_describer* self, const int64_t* sizes, size_t count) {
    if (self->wants_shapes) from(self).shapes_.addDims(sizes, sizes ? count : 0);
  };
  value = [](autoprof_describer* self, int64_t number, int isUnsigned) {
    if (self->wants_shapes) from(self).shapes_.addValue(number, isUnsigned != 0);
  };
  label = [](autoprof_describer* self, const char* text, size_t length) {
    from(self).textCut_ |= keepFirst(from(self).label_, text, length);
  };
  kind = [](autoprof_describer* self, const char* text, size_t length) {
    from(self).textCut_ |= keepFirst(from(self).kind_, text, length);
  };
}

autoprof_describer* Describer::start(bool wantsShapes) {
  wants_shapes = wantsShapes;
  label_.assign({});
  kind_.assign({});
  shapes_.clear();
  textCut_ = false;
  return this;
}

Description Describer::finish() const {
  if (textCut_ || shapes_.overflowed()) countLoss(Loss::TextCut);
  if (!shapes_.bytes().empty() && !anyShapesSeen()) shapesSeen = true;
  return {label_.view(), kind_.view(), shapes_.bytes()};
}

bool Describer::anyShapesSeen() {
  return shapesSeen.load(std::memory_order_relaxed);
}

}  // namespace autoprof
