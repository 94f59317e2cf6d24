// With model.cpp and trainer.cpp, a small program for the tests of build modes.
#pragma once

#include <autoprof/attributes.h>

struct Batch {
  int size() const { return rows; }
  int rows;
};

AUTOPROF_RANGE inline int activate(const Batch& batch) {
  return batch.rows + 1;
}

template <class T>
AUTOPROF_RANGE T scale(T value) {
  AUTOPROF_RANGE_NAMED("block") {
    return 2 * value;
  }
}

AUTOPROF_RANGE __attribute__((visibility("default"))) int forward(const Batch& batch);
