// Takes steps until its input ends, and obeys the commands that come there. It answers each.
#include <autoprof/autoprof.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

static std::atomic<bool> hangs;
static std::atomic<bool> isHanging;

[[autoprof::range]] static void forward(const std::vector<int>& batch) {
  usleep(100 * batch.size());
}

[[autoprof::range]] static void spin() {
  usleep(1000);
}

[[autoprof::step("train")]] static void train() {
  forward(std::vector<int>(10));
  while (hangs) {
    isHanging = true;
    spin();
  }
}

[[autoprof::step("validate")]] static void validate() {
  forward(std::vector<int>(2));
}

[[noreturn]] static void loop() {
  for (long step = 1;; ++step) {
    train();
    if (step % 10 == 0) validate();
  }
}

static long obey(const std::string& command) {
  if (command == "hang") {
    hangs = true;
    while (!isHanging) usleep(1000);
  }
  if (command == "close") close_range(3, ~0U, 0);
  if (command == "leap") autoprof_set_step_counter("train", 1'000'000'000);
  if (command == "no-files") {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = limit.rlim_cur == 0 ? limit.rlim_max : 0;
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  if (command == "recording") return autoprof_is_recording();
  if (command == "fork") {
    const pid_t child = fork();
    if (child != 0) return child;
    alarm(120);
    loop();
  }
  return autoprof_get_step_counter("train");
}

int main(int argc, char** /*argv*/) {
  if (argc > 1) pthread_exit(nullptr);
  train();
  std::thread(loop).detach();
  for (std::string command; std::getline(std::cin, command);) {
    std::printf("%ld\n", obey(command));
    std::fflush(stdout);
  }
}
