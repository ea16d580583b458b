find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

systola_library(arch)
target_link_libraries(systola_arch PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
