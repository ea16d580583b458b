find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_path(FP16_INCLUDE_DIR fp16.h REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

systola_library(support)
target_include_directories(systola_support SYSTEM PRIVATE "${FP16_INCLUDE_DIR}" "${RAPIDJSON_INCLUDE_DIR}")
target_link_libraries(
  systola_support
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json Systola::external_edlib Systola::external_unistring Systola::external_z)

if(SYSTOLA_SANITIZE)
  # RapidJSON 1.1 adds to a null pointer to learn that its stack is empty.
  set_source_files_properties(json_reader.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()
