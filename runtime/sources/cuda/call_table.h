// The functions of the CUDA runtime and driver, by CUPTI's callback id.
#pragma once

#include <string_view>
#include <vector>

#include "sources/cuda/libraries.h"
#include "support/string_pool.h"

namespace autoprof::cuda {

enum class Role : uint8_t {
  Other,
  Noise,   ///< a frequent query that tells the reader nothing
  Launch,  ///< a driver call that gives a device work
  Wait,    ///< a driver call that may be the first to report a fault on the device
  BeginCapture,
  EndCapture,
  ResetDevice
};

struct Function {
  CUpti_CallbackDomain domain = CUPTI_CB_DOMAIN_INVALID;
  CUpti_CallbackId id = 0;
  std::string_view name = "unknown CUDA call";
  Role role = Role::Other;
};

/// Ids differ between releases, so it asks the loaded CUPTI and goes by name.
class CallTable {
 public:
  explicit CallTable(const Cupti& cupti);

  const Function& find(CUpti_CallbackDomain domain, CUpti_CallbackId id) const;
  std::vector<Function> withRole(Role role) const;

 private:
  StringPool names_;
  std::vector<Function> functions_;
};

/// "cudaLaunchKernel" for "__cudaLaunchKernel_ptsz_v13000".
std::string_view plainCallName(std::string_view name);

}  // namespace autoprof::cuda
