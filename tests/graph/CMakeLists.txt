systola_test(graph systola_compiler)
