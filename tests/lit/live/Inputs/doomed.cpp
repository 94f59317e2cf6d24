// doomed END [HANDLER [MEDDLING]] takes ten steps, and meets its end in the last.
#include <autoprof/autoprof.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

static std::string end;
static std::atomic<int> zero;
static int* volatile nowhere = reinterpret_cast<int*>(8);

[[autoprof::range]] static int recurse(int depth) {
  volatile int frame[64] = {depth};
  return zero ? 0 : recurse(depth + 1) + frame[0];
}

[[autoprof::range]] static void tiny() {
  zero = 0;
}

[[autoprof::range]] static void decode() {
  if (end == "segv" || end == "together" || end == "flood") *nowhere = 1;
  if (end == "abort") std::abort();
  if (end == "fpe") std::raise(SIGFPE);
  if (end == "ill") __builtin_trap();
  if (end == "overflow") recurse(0);
  if (end == "term") std::raise(SIGTERM);
  if (end == "int") std::raise(SIGINT);
  if (end == "bus") {
    zero = *static_cast<int*>(mmap(nullptr, 4096, PROT_READ, MAP_SHARED, memfd_create("", 0), 0));
  }
}

[[autoprof::range]] static void load() {
  pthread_setname_np(pthread_self(), "loader");
  for (int i = 0; end == "flood" && i < 500'000; ++i) tiny();
  decode();
}

[[autoprof::range]] static void waitForEver(std::atomic<bool>& hasBegun) {
  autoprof_range_push("pushed long ago");
  hasBegun = true;
  while (!zero) pause();
}

[[autoprof::step("train")]] static void train(int step) {
  tiny();
  if (step < 9) return;
  std::thread other([] { end == "together" ? load() : void(); });
  std::thread(load).join();
  other.join();
}

static struct sigaction previous;

// Not dprintf, which allocates.
template <class... Values>
static void printInHandler(const char* pattern, Values... values) {
  char text[100];
  const int size = std::snprintf(text, sizeof text, pattern, values..., 0);
  if (write(STDOUT_FILENO, text, size) != size) std::abort();
}

static void onSignal(int number, siginfo_t* info, void* /*context*/) {
  printInHandler("handled %d, code %d, at %p\n", number, info->si_code,
                 number == SIGSEGV ? info->si_addr : nullptr);
  if (number == SIGSEGV) _exit(42);
}

static void passOn(int number, siginfo_t* info, void* context) {
  printInHandler("passing on\n");
  if (previous.sa_handler != SIG_DFL) previous.sa_sigaction(number, info, context);
}

static void restoreAndRaise(int number, siginfo_t* /*info*/, void* /*context*/) {
  printInHandler("restoring\n");
  sigaction(number, &previous, nullptr);
  std::raise(number);
}

/// What programs do to signals and streams between their steps.
static void meddle(const std::string& how) {
  if (how == "put-back") std::signal(SIGFPE, std::signal(SIGFPE, SIG_IGN));
  if (how == "full-stderr") {
    int ends[2];
    if (pipe2(ends, O_NONBLOCK) != 0) std::abort();
    while (write(ends[1], "full", 4) > 0) continue;
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], STDERR_FILENO);
  }
  if (how == "look") {
    autoprof_flush();
    sigaction(SIGTERM, nullptr, &previous);
    std::printf("default later: %d\n", previous.sa_handler == SIG_DFL);
  }
  if (how == "fork") {
    if (fork() == 0) load();
    wait(nullptr);
    _exit(0);
  }
}

int main(int argc, char** argv) {
  end = argv[1];
  const std::string handler = argc > 2 ? argv[2] : "";
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = handler == "own" ? onSignal : handler == "chain" ? passOn : restoreAndRaise;
  if (handler == "ignore") action.sa_handler = SIG_IGN;
  if (argc > 3 && argv[3] == std::string("late")) tiny();
  if (!handler.empty() && handler != "none") {
    sigaction(end == "term" ? SIGTERM : SIGSEGV, &action, &previous);
    std::printf("default at first: %d\n", previous.sa_handler == SIG_DFL);
    std::fflush(stdout);
  }

  static std::atomic<bool> hasBegun;
  std::thread([] {
    pthread_setname_np(pthread_self(), "sleeper");
    waitForEver(hasBegun);
  }).detach();
  while (!hasBegun) usleep(100);
  for (int step = 0; step < 10; ++step) {
    if (step == 8 && argc > 3) meddle(argv[3]);
    train(step);
  }
  std::puts("finished");
}
