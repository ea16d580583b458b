find_package(nlohmann_json REQUIRED)

systola_library(graph)
target_link_libraries(systola_graph PUBLIC systola_support PRIVATE nlohmann_json::nlohmann_json)
