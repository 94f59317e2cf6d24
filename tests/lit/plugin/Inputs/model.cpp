#include "model.h"

int forward(const Batch& batch) {
  return scale(activate(batch));
}
