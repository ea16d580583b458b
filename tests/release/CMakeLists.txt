get_directory_property(link_options LINK_OPTIONS)
list(JOIN link_options " " link_options)

add_test(NAME release COMMAND python3 -B -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set(environment "SYSTOLA_BUILD=${PROJECT_BINARY_DIR}" "CXX=${CMAKE_CXX_COMPILER}" "LDFLAGS=${link_options}")
set_tests_properties(release PROPERTIES ENVIRONMENT "${environment}")
