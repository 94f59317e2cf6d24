// CHECK:      ProfilerStep#0
// CHECK:      launch<int, char>
// CHECK:      kernel

static __global__ void kernel() {}

template <class First, class Second>
static void launch() {
  kernel<<<1, 1>>>();
}

static void later() {}

static void step() {
  launch<int, char>();
  later();
}

int main() {
  step();
}
