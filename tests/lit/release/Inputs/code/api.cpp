// The source of api.o, which calls every function of the API and uses every C++ wrapper.
#include <autoprof/autoprof.hpp>
#include <cstdio>
#include <cstring>

static const char* ending(const char* path) {
  return std::strchr(std::strchr(std::strrchr(path, '/'), '.') + 1, '.');
}

static void describeProcess() {
  std::printf("good option: %d\n", autoprof_set_option("row_limit", "7"));
  std::printf("bad option: %d\n", autoprof_set_option("row_limit", "many"));
  std::printf("error names it: %d\n", std::strstr(autoprof_last_error(), "many") != nullptr);
  std::printf("row_limit: %s\n", autoprof_get_option("row_limit"));
  std::printf("bad rank: %d\n", autoprof_set_rank(4, 4));
  std::printf("good rank: %d\n", autoprof_set_rank(1, 4));
  autoprof_set_worker("learner");
  autoprof_set_metadata("model", "mlp");
}

static void work() {
  static autoprof_site site = AUTOPROF_SITE_INIT("fixed");
  const autoprof_token range = autoprof_range_begin(&site);
  autoprof_range_push("pushed");
  autoprof_mark("marked");
  autoprof_range_pop();
  autoprof_range_end(range);
  AUTOPROF_SCOPE("scope");
  const autoprof::Range named(std::string("named"));
  autoprof_counter("loss", 0.5);
}

static void takeSteps() {
  autoprof::setSchedule([](const std::string&, std::int64_t step) {
    using autoprof::Action;
    const Action actions[] = {Action::None, Action::Warmup, Action::Record, Action::RecordAndSave};
    return step < 4 ? actions[step] : Action::None;
  });
  autoprof::setTraceReady(
      [](const std::string& path) { std::printf("ready: %s\n", ending(path.c_str())); });
  {
    const autoprof::UncountedSteps uncounted;
    const autoprof::Step step("scoped");
  }
  for (int i = 0; i < 5; ++i) {
    const autoprof::Step step("scoped");
    if (i == 0 || i == 2) std::printf("recording in step %d: %d\n", i, autoprof_is_recording());
    work();
  }
  autoprof_flush();
  autoprof::setSchedule(nullptr);
  autoprof::setTraceReady(nullptr);

  autoprof_set_option("steps", "loose=101");
  autoprof_set_step_counter("loose", 100);
  for (int i = 0; i < 3; ++i) {
    autoprof_next_step("loose");
    autoprof_mark("in loose");
  }
  autoprof_finish_step("loose");
  std::printf("next step: %d\n", static_cast<int>(autoprof_get_step_counter("loose")));
}

static void capture() {
  autoprof::Capture wrapped("wrapped", {{"outputs", "trace,folded"}});
  autoprof_mark("in wrapped");
  for (const std::string& path : wrapped.end()) std::printf("file: %s\n", ending(path.c_str()));
  std::printf("disabled: %d\n", !autoprof::Capture("disabled", {}, false));

  static char arena[4096];
  const autoprof_option memory{"activities", "cpu,mem"};
  autoprof_capture* pool = autoprof_capture_begin("pool", &memory, 1);
  autoprof_range_push("in pool");
  autoprof_pool_add_segment(AUTOPROF_DEVICE_HOST, arena, 2048, nullptr);
  autoprof_pool_add_segment(AUTOPROF_DEVICE_PINNED, arena + 2048, 1024, nullptr);
  autoprof_pool_allocate(AUTOPROF_DEVICE_HOST, arena, 512, nullptr);
  autoprof_pool_allocate(AUTOPROF_DEVICE_HOST, arena + 512, 256, nullptr);
  autoprof_pool_free(AUTOPROF_DEVICE_HOST, arena);
  autoprof_pool_remove_segment(AUTOPROF_DEVICE_PINNED, arena + 2048);
  autoprof_pool_out_of_memory(AUTOPROF_DEVICE_HOST, 8192);
  autoprof_range_pop();
  const size_t files = autoprof_capture_end(pool);
  std::printf("first file: %s\n", ending(autoprof_capture_path(pool, 0)));
  std::printf("null past the last: %d\n", autoprof_capture_path(pool, files) == nullptr);
  autoprof_capture_free(pool);
}

int main() {
  describeProcess();
  takeSteps();
  capture();
}
