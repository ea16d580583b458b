find_package(hwy REQUIRED)

systola_test(int8_emulator systola_sim hwy::hwy)
target_sources(test_int8_emulator PRIVATE ../random_int8_program.cpp ../random_program.cpp)
