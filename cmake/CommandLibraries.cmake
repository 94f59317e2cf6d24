# Finds what the command needs, and names all that is missing at once.

find_package(CLI11 2 QUIET)
find_package(yaml-cpp QUIET)
find_path(AUTOPROF_RAPIDJSON_INCLUDE_DIR rapidjson/reader.h)

set(missing "")
if(NOT CLI11_FOUND)
  list(APPEND missing libcli11-dev)
endif()
if(NOT yaml-cpp_FOUND)
  list(APPEND missing libyaml-cpp-dev)
endif()
if(NOT AUTOPROF_RAPIDJSON_INCLUDE_DIR)
  list(APPEND missing rapidjson-dev)
endif()
if(missing)
  # The runtime needs fmt too, and core/ would ask for it only at the next try.
  find_package(fmt 8 QUIET)
  if(NOT TARGET fmt::fmt-header-only)
    list(APPEND missing libfmt-dev)
  endif()
  list(JOIN missing " " missing)
  message(FATAL_ERROR "autoprof: the command needs CLI11 2, yaml-cpp and RapidJSON, and not all were "
                      "found. On Debian and Ubuntu, install ${missing}. Or build the plugin and the "
                      "runtime alone with -DAUTOPROF_BUILD_COMMAND=OFF.")
endif()
