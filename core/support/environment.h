// The process's variables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace autoprof {

/// A variable's trimmed value. Empty if it is unset, and always in a set-user-id process.
std::string_view environmentValue(const char* name);

/// Takes the place of setenv, which may free the list of variables while another thread reads it.
void setEnvironmentValue(const char* name, const std::string& value);

/// The names of the variables with this prefix.
std::vector<std::string> environmentNames(std::string_view prefix);

}  // namespace autoprof
