#pragma once

#include <stdint.h>

typedef struct Tensor {
  int64_t rows;
  int64_t cols;
  float* values;
} Tensor;

typedef enum Operator { OP_MATMUL, OP_ADD, OP_TANH, OP_SOFTMAX } Operator;

typedef struct Node {
  const char* name;
  Operator op;
  const Tensor* left;
  const Tensor* right;
  Tensor* output;
} Node;
