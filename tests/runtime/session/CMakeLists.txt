systola_test(session systola_runtime)
