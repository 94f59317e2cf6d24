// Containers, tensors and integers are described with no help from the user.
// RUN: %clangxx %plugin -std=c++20 -Wall -Wextra -Werror -O1 -g %s -o %t
// RUN: env AUTOPROF_SHAPES=1 %trace %t --arg 'Input names' --arg 'Input Dims' | %match %s
// RUN: env AUTOPROF_SHAPES=1 AUTOPROF_GROUP_BY_SHAPE=1 %trace %t --arg 'Input type' \
// RUN:   --arg 'Concrete Inputs' | FileCheck %s --check-prefix=TYPES
// RUN: cat %t.out/*/*/*.summary.txt | FileCheck %s --check-prefix=SUMMARY
// RUN: %trace %t --arg 'Input Dims' | %match %s --check-prefix=OFF
// With the describers' header, each type is first tried for a describer that it does not have.
// RUN: %clangxx %plugin -std=c++20 -include autoprof/describe.h %s -o %t
// RUN: env AUTOPROF_SHAPES=1 %trace %t --arg 'Input names' --arg 'Input Dims' | %match %s

#include <array>
#include <cstdio>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

int accessorCalls = 0;

// NOLINTBEGIN(readability-convert-member-functions-to-static,readability-named-parameter)
struct Tensor {
  std::vector<long> sizes() const {
    ++accessorCalls;
    return {2, 3, 4};
  }
  int size() const { return 24; }
};

struct Iterated {
  struct Dims {
    const int* begin() const { return values; }
    const int* end() const { return values + 2; }
    int values[2] = {5, 6};
  };
  Dims shape() const { return {}; }
};

struct Spanned {
  struct Extents {
    static constexpr int rank() { return 2; }
    int extent(int index) const { return 7 + index; }
  };
  Extents extents() const { return {}; }
};

struct Matrix {
  long rows() const { return 9; }
  long cols() const { return 10; }
  long size() const { return 90; }
};

enum class Mode : unsigned char { Fast = 3 };

[[autoprof::range]] void containers(const std::vector<float>& vector, std::span<const int> span,
                                    const std::map<int, int>& map, const float (&array)[2][3]);
[[autoprof::range]] void tensors(const Tensor& sized, Iterated shaped, Spanned&& spanned,
                                 Matrix& matrix);
[[autoprof::range]] void held(const std::optional<Tensor>& some, const std::optional<Tensor>& none,
                              const std::shared_ptr<Matrix>& shared, std::optional<int> limit);
[[autoprof::range]] void numbers(int negative, unsigned long large, bool flag, Mode mode,
                                 float real, int& result, const Tensor* pointer);

void containers(const std::vector<float>&, std::span<const int>, const std::map<int, int>&,
                const float (&)[2][3]) {}
void tensors(const Tensor&, Iterated, Spanned&&, Matrix&) {}
void held(const std::optional<Tensor>&, const std::optional<Tensor>&,
          const std::shared_ptr<Matrix>&, std::optional<int>) {}
void numbers(int, unsigned long, bool, Mode, float, int&, const Tensor*) {}
// NOLINTEND(readability-convert-member-functions-to-static,readability-named-parameter)

class [[autoprof::range]] Linear {
 public:
  explicit Linear(std::string name) : name_(std::move(name)) {}
  std::string name() const { return "encoder." + name_; }
  void forward() {}

 private:
  std::string name_;
};

int main() {
  const std::array<int, 5> five{};
  const float array[2][3] = {};
  Matrix matrix;
  int result = 0;
  containers({1, 2, 3}, five, {{1, 1}}, array);
  tensors({}, {}, {}, matrix);
  held(Tensor(), std::nullopt, std::make_shared<Matrix>(), 8);
  numbers(-1, ~0UL, true, Mode::Fast, 1, result, nullptr);
  Linear("fc1").forward();
  std::printf("accessor calls: %d\n", accessorCalls);
}

//      CHECK:accessor calls: 2
//      CHECK:  containers Input names=["vector", "span", "map", "array"] Input Dims={{\[}}[3], [5], [1], [2, 3]]
// CHECK-NEXT:  tensors Input names=["sized", "shaped", "spanned", "matrix"] Input Dims={{\[}}[2, 3, 4], [5, 6], [7, 8], [9, 10]]
// CHECK-NEXT:  held Input names=["some", "none", "shared", "limit"] Input Dims={{\[}}[2, 3, 4], [], [9, 10], []]
// CHECK-NEXT:  numbers Input names=["negative", "large", "flag", "mode"] Input Dims={{\[}}[], [], [], []]
// CHECK-NEXT:  Linear::Linear Input names=["name"] Input Dims={{\[}}[3]]
// CHECK-NEXT:  Linear::forward[encoder.fc1]

// TYPES: containers Input type=["std::vector<float>", "std::span<const int>",
// TYPES: held {{.*}} Concrete Inputs=["", "", "", "8"]
// TYPES: numbers {{.*}} Concrete Inputs=["-1", "18446744073709551615", "1", "3"]

// SUMMARY: containers(vector=[3], span=[5], map=[1], array=[2, 3])

// Without the option no shape is computed, and labels stay.
//      OFF:accessor calls: 0
//      OFF:  containers
//      OFF:  Linear::forward[encoder.fc1]
