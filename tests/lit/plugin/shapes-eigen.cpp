// Eigen's matrices, views and expressions give their rows and columns.
// REQUIRES: eigen
// RUN: %clangxx %plugin -isystem /usr/include/eigen3 %s -o %t
// RUN: env AUTOPROF_SHAPES=1 %trace %t --arg 'Input Dims' | FileCheck %s
// CHECK: layer<{{.*}}> Input Dims={{\[}}[4, 3], [4, 1], [3, 4]]

#include <Eigen/Core>

template <class Derived>
[[autoprof::range]] void layer(const Eigen::MatrixXf& /*matrix*/,
                               const Eigen::Ref<const Eigen::VectorXf>& /*column*/,
                               const Eigen::MatrixBase<Derived>& /*expression*/) {}

int main() {
  const Eigen::MatrixXf matrix(4, 3);
  layer(matrix, matrix.col(0), matrix.transpose());
}
