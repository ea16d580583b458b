find_package(nlohmann_json REQUIRED)

systola_library(runtime)
target_link_libraries(systola_runtime PUBLIC systola_arch PRIVATE nlohmann_json::nlohmann_json)
