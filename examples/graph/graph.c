// Generates tokens with a small recurrent network that has random weights.
//
// It is built as many model runners are: the loop sits in main, and one function runs every
// operator. It knows nothing of autoprof. autoprof.list and describers.h say what to profile:
//
//   clang -O2 -fplugin=libautoprof.so -fplugin-arg-autoprof-list=autoprof.list \
//     -include describers.h graph.c -lm -o graph
//   AUTOPROF_STEPS=5:8 AUTOPROF_SHAPES=1 ./graph

#include "graph.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VOCABULARY = 2048, EMBEDDING = 128, HIDDEN = 512, TOKENS = 32, ARENA_FLOATS = 1 << 21 };

static float randomFraction(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return (float)(state >> 8) / (1 << 24);
}

static Tensor randomTensor(int64_t rows, int64_t cols) {
  static float arena[ARENA_FLOATS];
  static int64_t used = 0;
  if (used + rows * cols > ARENA_FLOATS) abort();
  const Tensor tensor = {rows, cols, arena + used};
  used += rows * cols;
  for (int64_t i = 0; i < rows * cols; ++i) tensor.values[i] = (randomFraction() - 0.5F) / 4;
  return tensor;
}

static void multiply(const Tensor* vector, const Tensor* matrix, Tensor* output) {
  memset(output->values, 0, output->cols * sizeof(float));
  for (int64_t row = 0; row < matrix->rows; ++row) {
    for (int64_t col = 0; col < matrix->cols; ++col)
      output->values[col] += vector->values[row] * matrix->values[row * matrix->cols + col];
  }
}

static void softmax(const Tensor* input, Tensor* output) {
  float largest = -INFINITY;
  float total = 0;
  for (int64_t i = 0; i < input->cols; ++i) largest = fmaxf(largest, input->values[i]);
  for (int64_t i = 0; i < input->cols; ++i) {
    output->values[i] = expf(input->values[i] - largest);
    total += output->values[i];
  }
  for (int64_t i = 0; i < input->cols; ++i) output->values[i] /= total;
}

static void dispatch(const Node* node) {
  float* output = node->output->values;
  switch (node->op) {
    case OP_MATMUL:
      multiply(node->left, node->right, node->output);
      break;
    case OP_ADD:
      for (int64_t i = 0; i < node->output->cols; ++i)
        output[i] = node->left->values[i] + node->right->values[i];
      break;
    case OP_TANH:
      for (int64_t i = 0; i < node->output->cols; ++i) output[i] = tanhf(node->left->values[i]);
      break;
    case OP_SOFTMAX:
      softmax(node->left, node->output);
      break;
  }
}

static void embed(const Tensor* table, int token, Tensor* output) {
  memcpy(output->values, table->values + token * table->cols, table->cols * sizeof(float));
}

static int sample(const Tensor* probabilities) {
  float remaining = randomFraction();
  int token = 0;
  for (; token + 1 < probabilities->cols; ++token) {
    remaining -= probabilities->values[token];
    if (remaining <= 0) break;
  }
  return token;
}

int main(void) {
  const Tensor table = randomTensor(VOCABULARY, EMBEDDING);
  const Tensor inputWeights = randomTensor(EMBEDDING, HIDDEN);
  const Tensor stateWeights = randomTensor(HIDDEN, HIDDEN);
  const Tensor headWeights = randomTensor(HIDDEN, VOCABULARY);
  Tensor input = randomTensor(1, EMBEDDING);
  Tensor fromInput = randomTensor(1, HIDDEN);
  Tensor fromState = randomTensor(1, HIDDEN);
  Tensor state = randomTensor(1, HIDDEN);
  Tensor scores = randomTensor(1, VOCABULARY);

  const Node graph[] = {
      {"cell.input", OP_MATMUL, &input, &inputWeights, &fromInput},
      {"cell.state", OP_MATMUL, &state, &stateWeights, &fromState},
      {"cell.add", OP_ADD, &fromInput, &fromState, &state},
      {.name = "cell.tanh", .op = OP_TANH, .left = &state, .output = &state},
      {"head.scores", OP_MATMUL, &state, &headWeights, &scores},
      {.name = "head.softmax", .op = OP_SOFTMAX, .left = &scores, .output = &scores},
  };

  int token = 0;
  printf("tokens:");
  for (int position = 0; position < TOKENS; ++position) {
    embed(&table, token, &input);
    for (size_t i = 0; i < sizeof graph / sizeof *graph; ++i) dispatch(&graph[i]);
    token = sample(&scores);
    printf(" %d", token);
  }
  printf("\n");
}
