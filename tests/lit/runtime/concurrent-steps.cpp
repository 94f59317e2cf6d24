// Steps that other threads begin inside a window are held, but are not its own. An accessor's errno
// does not reach the function.
// RUN: %build %s && %profile AUTOPROF_STEPS=0 %t 2>&1 | FileCheck %s --check-prefix=SAYS
// RUN: %show-trace %t.out | FileCheck %s
// SAYS: recorded step 0 of "request"
// CHECK:      ProfilerStep#0
// CHECK-NEXT:   Server::check[a]
// CHECK:      request#1
#include <cerrno>
#include <thread>

struct Server {
  const char* name() const {
    errno = EIO;
    return "a";
  }
  [[autoprof::range]] bool check() const { return errno == 0; }
};

[[autoprof::step("request")]] bool serve(bool first) {
  if (!first) return true;
  std::thread(serve, false).join();
  errno = 0;
  const Server server;
  return server.check() && server.check();
}

int main() {
  return serve(true) ? 0 : 1;
}
