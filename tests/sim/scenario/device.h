// The commands of a script that call CUDA.
#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <mutex>
#include <string>

#include "script.h"

namespace cudasim {

class Device {
 public:
  // Returns false if the verb is not one of these. A call must give the error `expect`, or none.
  bool run(const Command& command);

  // As a program that carries on without a GPU: every error is accepted.
  void ignoreErrors() { ignoreErrors_ = true; }

 private:
  int select(const Command& command);
  int reset(const Command& command);
  int createContext(const Command& command);
  int destroyContext(const Command& command);
  int launch(const Command& command);
  int copy(const Command& command);
  int fill(const Command& command);
  int synchronize(const Command& command);
  int record(const Command& command);
  int wait(const Command& command);
  int beginCapture(const Command& command);
  int endCapture(const Command& command);
  int replay(const Command& command);

  // Streams, events and blocks of memory are made when a script first names them.
  cudaStream_t stream(const Command& command);
  cudaEvent_t event(const std::string& name);
  void* memory(const std::string& place);
  const void* stub(const std::string& kernel);

  std::mutex mutex_;
  std::map<std::string, cudaStream_t> streams_;
  std::map<std::string, cudaEvent_t> events_;
  std::map<std::string, void*> blocks_;
  std::map<std::string, char> stubs_;
  std::map<std::string, cudaGraphExec_t> graphs_;
  bool ignoreErrors_ = false;
};

}  // namespace cudasim
