// No attributes: each build selects the step and the ranges by rules.

// NOLINTBEGIN(misc-use-internal-linkage,readability-identifier-naming): the docs' rules name these.
struct Model {
  static int forward(int value) { return value + 1; }
};

int train_step(int value) {
  return Model::forward(value);
}
// NOLINTEND(misc-use-internal-linkage,readability-identifier-naming)

int main() {
  return train_step(train_step(-2));
}
