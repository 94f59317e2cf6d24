// The program behind the stored files. It leaks, rank 2 is slow, and an argument makes it crash.
#include <unistd.h>

#include <autoprof/autoprof.hpp>
#include <cstdlib>

struct Matrix {
  int rows() const { return 32; }
  int cols() const { return 784; }
};

void* volatile block;

[[autoprof::range]] void load(bool isSlow) {
  usleep(isSlow ? 30000 : 2000);
}

[[autoprof::range]] void forward(const Matrix&, int heads) {
  block = std::malloc(64);
  std::free(block);
  block = std::malloc(1000);
  autoprof_mark("checked");
  autoprof_counter("loss", heads / 8.0);
}

int main(int argc, char**) {
  const char* rank = std::getenv("RANK");
  [[autoprof::step("train")]] for (int step = 0; step < 8; ++step) {
    load(rank && *rank == '2');
    forward(Matrix(), step);
    const autoprof::Step other("log");
    const autoprof::Range range("write");
    if (argc > 1 && step == 4) std::abort();
  }
}
