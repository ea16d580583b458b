find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

systola_library(support)
target_link_libraries(systola_support PUBLIC fmt::fmt Threads::Threads PRIVATE nlohmann_json::nlohmann_json)
