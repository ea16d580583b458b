systola_test(lower systola_compiler)
