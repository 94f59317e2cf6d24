#include "support/environment.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "support/text.h"

namespace autoprof {

std::string_view environmentValue(const char* name) {
  const char* value = secure_getenv(name);
  return value ? trim(value) : std::string_view();
}

void setEnvironmentValue(const char* name, const std::string& value) {
  if (!std::getenv(name)) {
    size_t count = 0;
    while (environ && environ[count]) ++count;
    // No list is ever freed. Each points to the one before, so that a leak checker finds them all.
    static char** volatile newest = nullptr;
    char** longer = new char*[count + 3]();
    longer[count + 2] = reinterpret_cast<char*>(newest);
    newest = longer;
    std::copy_n(environ, count, longer);
    longer[count] = strdup((std::string(name) + "=" + value).c_str());
    __atomic_store_n(&environ, longer, __ATOMIC_RELEASE);
  } else {
    setenv(name, value.c_str(), /*replace=*/1);
  }
}

std::vector<std::string> environmentNames(std::string_view prefix) {
  std::vector<std::string> names;
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::string_view text = *entry;
    if (startsWith(text, prefix)) names.emplace_back(text.substr(0, text.find('=')));
  }
  return names;
}

}  // namespace autoprof
