systola_test(support systola_support)
target_link_options(test_support PRIVATE LINKER:--wrap=rename)
