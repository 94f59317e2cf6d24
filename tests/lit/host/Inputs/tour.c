// usage: tour ACTION...
// A host that does what its arguments name, in order; the table at the end lists the actions. What
// it prints depends on its arguments alone, and it fails if the runtime changes errno.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <autoprof/autoprof.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#ifdef WITH_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#include "require.h"
#include "spy.h"

#define KEEPS_ERRNO(call) (errno = EDOM, (call), REQUIRE(errno == EDOM))

static void onStepPath(int change) {
  if (spyOnStepPath) spyOnStepPath(change);
}

AUTOPROF_RANGE static void work(int size) {
  static __thread char arena[256];
  KEEPS_ERRNO(autoprof_range_push("pushed"));
  KEEPS_ERRNO(autoprof_mark("mark"));
  KEEPS_ERRNO(autoprof_counter("size", size));
  KEEPS_ERRNO(autoprof_range_pop());
  // With native stacks, an allocation may call the loader.
  onStepPath(-1);
  void* volatile block = malloc(size);
  REQUIRE(block);
  free(block);
  KEEPS_ERRNO(autoprof_pool_allocate(AUTOPROF_DEVICE_HOST, arena, sizeof arena, NULL));
  KEEPS_ERRNO(autoprof_pool_free(AUTOPROF_DEVICE_HOST, arena));
  onStepPath(1);
}

AUTOPROF_STEP_NAMED("train") static void train(int microseconds) {
  work(100);
  if (microseconds > 0) usleep(microseconds);
  errno = EDOM;
}

static void step(int microseconds) {
  onStepPath(1);
  KEEPS_ERRNO(train(microseconds));
  onStepPath(-1);
}

static void takeSteps(void) {
  for (int i = 0; i < 8; ++i) step(0);
}

static void takeSlowStep(void) {
  step(6000);
}

static void takeApiSteps(void) {
  for (int i = 0; i < 8; ++i) {
    autoprof_token scoped = 0;
    KEEPS_ERRNO(autoprof_next_step("loose"));
    KEEPS_ERRNO(scoped = autoprof_step_begin("scoped"));
    KEEPS_ERRNO(autoprof_step_end(scoped));
  }
  KEEPS_ERRNO(autoprof_finish_step("loose"));
}

#ifdef WITH_NVTX
// NVTX's first call loads its tool, which is the host's own doing.
static void startNvtx(void) {
  nvtxMarkA("start");
}

static void takeNvtxSteps(void) {
  onStepPath(1);
  for (int i = 0; i < 8; ++i) {
    nvtxRangePushA("batch");
    nvtxRangeEnd(nvtxRangeStartA("copy"));
    nvtxRangePop();
  }
  onStepPath(-1);
}
#endif

static void* stepOnThread(void* unused) {
  takeSteps();
  return unused;
}

static void stepOnThreads(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) REQUIRE(pthread_create(&threads[i], NULL, stepOnThread, NULL) == 0);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
}

static void captureWith(const autoprof_option* options, size_t count) {
  autoprof_capture* capture = NULL;
  KEEPS_ERRNO(capture = autoprof_capture_begin("capture", options, count));
  step(0);
  size_t files = 0;
  KEEPS_ERRNO(files = autoprof_capture_end(capture));
  for (size_t i = 0; i < files; ++i) REQUIRE(access(autoprof_capture_path(capture, i), R_OK) == 0);
  KEEPS_ERRNO(autoprof_capture_free(capture));
}

static void capture(void) {
  captureWith(NULL, 0);
}

static void captureMemory(void) {
  const autoprof_option options[] = {{"activities", "cpu,mem,heap"}, {"outputs", "trace,folded"}};
  captureWith(options, 2);
}

AUTOPROF_CAPTURE static void evaluate(void) {
  step(0);
}

static void flush(void) {
  KEEPS_ERRNO(autoprof_flush());
}

static void setOptions(void) {
  KEEPS_ERRNO(autoprof_set_metadata("model", "a name that is too long for a small string"));
  KEEPS_ERRNO(autoprof_set_option("row_limit", "5"));
  KEEPS_ERRNO(autoprof_set_option("row_limit", "many"));
  REQUIRE(autoprof_last_error());
  KEEPS_ERRNO(autoprof_get_option("row_limit"));
  KEEPS_ERRNO(autoprof_set_rank(0, 2));
  KEEPS_ERRNO(autoprof_set_worker("learner"));
}

static void runOutOfMemory(void) {
  KEEPS_ERRNO(autoprof_pool_out_of_memory(AUTOPROF_DEVICE_HOST, 1 << 20));
}

static void inChild(void (*act)(void)) {
  const pid_t child = fork();
  if (child == 0) {
    if (act) act();
    exit(7);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  if (WIFSIGNALED(status)) dprintf(STDERR_FILENO, "a child got signal %d\n", WTERMSIG(status));
  REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

static void stepAndCapture(void) {
  takeSteps();
  capture();
}

static void stepAndLeaveAbruptly(void) {
  takeSteps();
  if (spyBeginExit) spyBeginExit();
  _exit(7);
}

static void forkWorker(void) {
  inChild(stepAndLeaveAbruptly);
}

static void forkChildren(void) {
  inChild(NULL);
  inChild(stepAndCapture);
}

static void useLibrary(void) {
  void* library = dlopen("./library.so", RTLD_NOW);
  REQUIRE(library);
  ((void (*)(void))dlsym(library, "inLibrary"))();
  dlclose(library);
}

// Takes steps while `autoprof capture` records two of them into the folder `remote`. The client is
// given up after CLIENT_STEPS, as it may be waiting for a server that has stood down.
static void serveClient(void) {
  char pid[16];
  snprintf(pid, sizeof pid, "%d", getpid());
  char* words[] = {getenv("COMMAND"), "capture", "--pid", pid, "--next=2", "--dir=remote", NULL};
  const char* limit = getenv("CLIENT_STEPS");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t client = 0;
  REQUIRE(words[0] && posix_spawn(&client, words[0], &actions, NULL, words, (char*[]){NULL}) == 0);
  posix_spawn_file_actions_destroy(&actions);
  for (int steps = 0; waitpid(client, NULL, WNOHANG) == 0; ++steps) {
    if (limit && steps == atoi(limit)) kill(client, SIGKILL);
    step(500);
  }
}

static void terminate(void) {
  raise(SIGTERM);
}

static sem_t isHolding, mayLetGo;
static pthread_t holder;

// The constructor of library.so calls this too.
void whileLoading(void) {
  if (!pthread_equal(pthread_self(), holder)) return;
  sem_post(&isHolding);
  sem_wait(&mayLetGo);
}

static int sitInCallback(struct dl_phdr_info* library, size_t size, void* data) {
  whileLoading();
  return 1;
}

static void* holdLoader(void* isInCallback) {
  holder = pthread_self();
  if (isInCallback) dl_iterate_phdr(sitInCallback, NULL);
  if (!isInCallback) REQUIRE(dlopen("./library.so", RTLD_NOW));
  return NULL;
}

static void startHolder(void* isInCallback) {
  sem_init(&isHolding, 0, 0);
  sem_init(&mayLetGo, 0, 0);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, holdLoader, isInCallback) == 0);
  sem_wait(&isHolding);
}

static void holdInConstructor(void) {
  startHolder(NULL);
}

static void holdInCallback(void) {
  startHolder(&holder);
}

static void letGo(void) {
  sem_post(&mayLetGo);
  pthread_join(holder, NULL);
}

static const struct {
  const char* name;
  void (*act)(void);
} kActions[] = {
    {"steps", takeSteps},
    {"slow-step", takeSlowStep},
    {"api-steps", takeApiSteps},
#ifdef WITH_NVTX
    {"start-nvtx", startNvtx},
    {"nvtx-steps", takeNvtxSteps},
#endif
    {"threads", stepOnThreads},
    {"capture", capture},
    {"capture-memory", captureMemory},
    {"evaluate", evaluate},
    {"flush", flush},
    {"options", setOptions},
    {"oom", runOutOfMemory},
    {"fork", forkChildren},
    {"worker", forkWorker},
    {"library", useLibrary},
    {"client", serveClient},
    {"terminate", terminate},
    // Another thread holds one of the loader's locks from either of these until `let-go`.
    {"hold-in-constructor", holdInConstructor},
    {"hold-in-callback", holdInCallback},
    {"let-go", letGo},
};

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    size_t action = 0;
    while (strcmp(kActions[action].name, argv[i]) != 0)
      REQUIRE(++action < sizeof kActions / sizeof *kActions);
    dprintf(STDOUT_FILENO, "%s\n", argv[i]);
    kActions[action].act();
  }
}
