systola_test(quantize systola_compiler systola_sim GTest::gmock)
