// Kineto is the part of torch.profiler that uses CUPTI. CUPTI has one subscriber, one pair of
// buffer callbacks and one clock for a process, so Kineto's calls come here and the two take turns.
#pragma once

#include "sources/cuda/libraries.h"

namespace autoprof::cuda {

/// The one who has CUPTI's records whenever Kineto does not.
class RecordOwner {
 public:
  /// Leaves CUPTI with no kind enabled and no buffer of ours.
  virtual void lendRecords() = 0;
  virtual void reclaimRecords() = 0;
  virtual bool hasEverRecorded() const = 0;

 protected:
  ~RecordOwner() = default;
};

/// Both call the loader. Kineto's calls stay redirected for good, and a second call is harmless.
bool isKinetoLoaded();
void shareCuptiWithKineto(RecordOwner& owner);
/// From then on, Kineto's calls go straight to CUPTI. Takes no lock.
void stopSharingWithKineto();

/// Whether Kineto has a kind enabled, or awaits a buffer. Takes no lock.
bool isKinetoRecording();

/// Kineto leaves CUPTI counting cycles. This has it give nanoseconds again, and returns whether
/// CUPTI's own clock has been replaced. No kind may be enabled.
bool undoKinetosClock(const Cupti& cupti);

}  // namespace autoprof::cuda
