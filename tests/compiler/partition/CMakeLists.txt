systola_test(partition systola_compiler systola_sim)
target_sources(test_partition PRIVATE ../lower/test_model.cpp)
