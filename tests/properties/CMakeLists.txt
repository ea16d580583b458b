find_package(rapidcheck REQUIRED)

systola_test(properties systola_compiler systola_sim rapidcheck)
target_sources(test_properties PRIVATE ../compiler/lower/random_model.cpp ../compiler/lower/test_model.cpp)
