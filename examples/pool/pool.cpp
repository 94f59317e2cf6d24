// An arena that tells autoprof of its segments and blocks, so that reserved and allocated differ.
// A CUDA caching allocator makes the same calls, with its device and stream.
//
//   clang++ -O2 -fplugin=libautoprof.so pool.cpp -lautoprof_rt -o pool
//   AUTOPROF_ACTIVITIES=cpu,mem AUTOPROF_STEPS=2:5 ./pool

#include <autoprof/autoprof.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <new>
#include <numeric>
#include <vector>

// NOLINTBEGIN(misc-use-internal-linkage): the namespace is part of each range's name.
namespace pool {

/// Hands out floats from one segment, and takes them all back at once.
class Arena {
 public:
  explicit Arena(size_t capacity) : segment_(capacity) {
    autoprof_pool_add_segment(AUTOPROF_DEVICE_HOST, segment_.data(), capacity * sizeof(float),
                              nullptr);
  }
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() {
    reset();
    autoprof_pool_remove_segment(AUTOPROF_DEVICE_HOST, segment_.data());
  }

  float* allocate(size_t count) {
    if (count > segment_.size() - used_) {
      autoprof_pool_out_of_memory(AUTOPROF_DEVICE_HOST, count * sizeof(float));
      throw std::bad_alloc();
    }
    float* block = blocks_.emplace_back(segment_.data() + used_);
    used_ += count;
    autoprof_pool_allocate(AUTOPROF_DEVICE_HOST, block, count * sizeof(float), nullptr);
    return block;
  }

  void reset() {
    for (const float* block : blocks_) autoprof_pool_free(AUTOPROF_DEVICE_HOST, block);
    blocks_.clear();
    used_ = 0;
  }

 private:
  std::vector<float> segment_;
  std::vector<float*> blocks_;
  size_t used_ = 0;
};

constexpr size_t kWidth = size_t{64} * 1024;

[[autoprof::range]] const float* embed(Arena& arena, int token) {
  float* values = arena.allocate(kWidth);
  std::iota(values, values + kWidth, static_cast<float>(token));
  return values;
}

[[autoprof::range]] float expand(Arena& arena, const float* values) {
  float* hidden = arena.allocate(4 * kWidth);
  for (size_t i = 0; i < 4 * kWidth; ++i) hidden[i] = values[i % kWidth] / 2;
  return *std::max_element(hidden, hidden + 4 * kWidth);
}

[[autoprof::step]] float step(Arena& arena, int token) {
  arena.reset();
  return expand(arena, embed(arena, token));
}

}  // namespace pool
// NOLINTEND(misc-use-internal-linkage)

int main() {
  pool::Arena arena(16 * pool::kWidth);
  float total = 0;
  for (int token = 0; token < 8; ++token) total += pool::step(arena, token);
  std::printf("total %.0f\n", total);
}
