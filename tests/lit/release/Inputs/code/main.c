// The source of main.o: a C program that rules and attributes mark, and that uses library.o.
#include <autoprof/attributes.h>
#include <autoprof/describe.h>
#include <setjmp.h>
#include <stdio.h>

typedef struct {
  const char* name;
  int64_t dims[2];
} Node;

typedef struct {
  const char* phase;
} Batch;

static inline void describeNode(const Node* node, autoprof_describer* describer) {
  autoprof_describe_label(describer, node->name);
  autoprof_describe_dims(describer, node->dims, 2);
}

static inline void describeBatch(const Batch* batch, autoprof_describer* describer) {
  autoprof_describe_kind(describer, batch->phase);
}

int runModel(int rows);

static jmp_buf landing;
static int total;

void dispatch(const Node* node) {
  total += (int)node->dims[0];
}

void layer_kept(void) {
  ++total;
}

void layer_skipped(void) {
  ++total;
}

AUTOPROF_RANGE void jump(void) {
  longjmp(landing, 1);
}

AUTOPROF_RANGE_NAMED("recover") void tryToJump(void) {
  if (!setjmp(landing)) jump();
  layer_kept();
}

AUTOPROF_STEP void serve(const Batch* batch) {
  const Node node = {"matmul", {2, 3}};
  dispatch(&node);
  layer_skipped();
  tryToJump();
  total += runModel(4);
}

AUTOPROF_CAPTURE_NAMED("eval") void evaluate(void) {
  layer_kept();
}

void update(void) {
  layer_kept();
}

void fetch(void) {
  layer_kept();
}

void emit(void) {
  layer_kept();
}

int main(void) {
  const Batch batch = {"decode"};
  for (int i = 0; i < 3; ++i) serve(&batch);
  evaluate();
  AUTOPROF_STEP_NAMED("pass") for (int i = 0; i < 3; ++i) {
    AUTOPROF_RANGE_NAMED("block") {
      layer_kept();
    }
  }
  for (int i = 0; i < 3; ++i) update();
  for (int i = 0; i < 3; ++i) fetch();
  for (int i = 0; i < 3; ++i) emit();
  printf("total %d\n", total);
  return 0;
}
