// refuse errno|kill COMMAND...: runs it under a filter on perf_event_open, as Docker or systemd has.
#include <string.h>

#include "filter.h"

int main(int count, char** words) {
  if (count < 3) return 2;
  filterPerfEvents(strcmp(words[1], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS
                                                 : SECCOMP_RET_ERRNO | EPERM);
  execvp(words[2], words + 2);
  return 127;
}
