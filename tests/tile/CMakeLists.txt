systola_test(tile systola_compiler)
