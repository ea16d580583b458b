find_package(hwy REQUIRED)

systola_library(sim)
target_link_libraries(systola_sim PUBLIC systola_runtime $<TARGET_NAME_IF_EXISTS:systola_rtl> PRIVATE hwy::hwy ${CMAKE_DL_LIBS})
