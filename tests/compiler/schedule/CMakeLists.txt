systola_test(schedule systola_compiler systola_sim)
target_sources(test_schedule PRIVATE ../lower/test_model.cpp)
