# These need only the runtime, so they also run on a board and under qemu. tests/sim/board puts the RTL on the same board.
file(GLOB sources CONFIGURE_DEPENDS board/*.cpp)
add_library(simulated_board STATIC ${sources})
target_link_libraries(simulated_board PUBLIC systola_runtime)

add_library(fake_xrt MODULE xrt/fake_xrt.cpp)

systola_test(zynq simulated_board)
add_dependencies(test_zynq fake_xrt)
target_compile_definitions(test_zynq PRIVATE FAKE_XRT="$<TARGET_FILE:fake_xrt>")
