systola_test(arch systola_arch)
target_link_options(test_arch PRIVATE LINKER:--wrap=rename)
