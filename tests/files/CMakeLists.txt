systola_test(files systola_arch)
