autoprof_add_source(torch
  bridge_build.cpp bridge_cache.cpp callbacks.cpp library.cpp operators.cpp record_function.cpp
  source.cpp tensors.cpp)

# The runtime compiles these against the user's PyTorch. They land in one folder.
set(bridge_files
  bridge/operators.cpp
  bridge/operators.h
  ${PROJECT_SOURCE_DIR}/core/format/torch_inputs.h)
foreach(file ${bridge_files})
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/share/autoprof/torch/${name} COPYONLY)
endforeach()
if(AUTOPROF_INSTALL)
  install(FILES ${bridge_files} DESTINATION share/autoprof/torch)
endif()
