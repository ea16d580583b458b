find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

systola_library(runtime)
target_link_libraries(systola_runtime PUBLIC systola_arch Threads::Threads PRIVATE nlohmann_json::nlohmann_json
                                                                                  ${CMAKE_DL_LIBS})
