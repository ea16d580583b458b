systola_library(runtime)
target_link_libraries(systola_runtime PUBLIC systola_arch PRIVATE ${CMAKE_DL_LIBS})
