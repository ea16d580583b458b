systola_test(files systola_arch)
target_link_options(test_files PRIVATE LINKER:--wrap=rename)
