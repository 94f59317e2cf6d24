#include "model/python_frames.h"

#include "model/pytorch.h"

namespace autoprof {

void PythonFrames::open(const Entry& push, Timeline::Key key, Timeline& timeline,
                        Timeline::Row& row, Nanos time) {
  timeline.open(row, {&timeline.types().intern(pythonRangeType(push.text)), key, 0, {}}, time);
  open_.push_back({push.value, key});
}

void PythonFrames::endThoseThatReturnFirst(LaneReader reader, Timeline& timeline,
                                           Timeline::Row& row, Nanos time) {
  const Tag tag = reader.entry().tag;
  if (tag != Tag::Push && tag != Tag::LooseStep) return;
  while (!open_.empty() && reader.advance()) {
    const Entry& next = reader.entry();
    if (next.tag == Tag::Attribute) continue;
    if (next.tag != Tag::Pop || next.extra != 0 || next.value != open_.back().push) return;
    timeline.close(row, open_.back().key, time);
    open_.pop_back();
  }
}

}  // namespace autoprof
