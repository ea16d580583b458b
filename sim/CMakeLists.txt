find_package(hwy REQUIRED)

systola_library(sim)
target_link_libraries(systola_sim PUBLIC systola_runtime PRIVATE hwy::hwy)
