add_library(rtl_board STATIC rtl/rtl_core.cpp)
target_link_libraries(rtl_board PUBLIC simulated_board systola_sim)

systola_test(boards rtl_board systola_explore)
