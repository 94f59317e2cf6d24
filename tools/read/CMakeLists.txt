find_path(AUTOPROF_RAPIDJSON_INCLUDE_DIR rapidjson/reader.h)
if(NOT AUTOPROF_RAPIDJSON_INCLUDE_DIR)
  message(FATAL_ERROR "autoprof: the command needs RapidJSON's headers; install rapidjson-dev")
endif()

add_library(autoprof_read STATIC
  collector.cpp dump_file.cpp find.cpp gunzip.cpp header.cpp input.cpp json.cpp json_repair.cpp
  json_stream.cpp packed_shapes.cpp pairing.cpp playback.cpp progress.cpp read.cpp rows.cpp
  scan.cpp)
target_include_directories(autoprof_read PUBLIC ..)
target_include_directories(autoprof_read SYSTEM PRIVATE ${AUTOPROF_RAPIDJSON_INCLUDE_DIR})
target_link_libraries(autoprof_read PUBLIC autoprof_core)

# The library that compresses is linked already.
if(AUTOPROF_ISAL AND AUTOPROF_ISAL_INCLUDE_DIR AND AUTOPROF_ISAL_LIBRARY)
  set_source_files_properties(gunzip.cpp PROPERTIES COMPILE_DEFINITIONS AUTOPROF_HAS_ISAL)
  target_include_directories(autoprof_read SYSTEM PRIVATE ${AUTOPROF_ISAL_INCLUDE_DIR})
else()
  find_package(ZLIB REQUIRED)
  target_link_libraries(autoprof_read PRIVATE ZLIB::ZLIB)
endif()
