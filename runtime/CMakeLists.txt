find_package(Threads REQUIRED)
find_package(fmt 8 REQUIRED)

add_library(autoprof_headers INTERFACE)
target_include_directories(autoprof_headers INTERFACE include)
install(DIRECTORY include/autoprof DESTINATION include)

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-ffunction-sections -fdata-sections)

# The layers that know nothing of a live process.
add_library(autoprof_base STATIC
  support/files.cpp support/launcher.cpp support/log.cpp support/process.cpp support/text.cpp)
target_include_directories(autoprof_base PUBLIC .)
# fmt is compiled in and hidden, so a host's own version never meets it.
target_link_libraries(autoprof_base PUBLIC
  autoprof_headers fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(sources/cuda)
