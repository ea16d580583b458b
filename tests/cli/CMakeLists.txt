# Each file is a test of its own, so that they run side by side.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  get_filename_component(name "${file}" NAME_WE)
  string(REPLACE "test_" "cli_" name "${name}")
  add_test(NAME ${name} COMMAND python3 -B -m pytest -q -p no:cacheprovider "${file}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "SYSTOLA=$<TARGET_FILE:systola>")
endforeach()

# Its C program links the simulated board, and so needs that library's sanitizers.
list(JOIN sanitizers " " c_flags)
set_property(TEST cli_export_c APPEND PROPERTY ENVIRONMENT "SYSTOLA_BOARD_LIBRARY=$<TARGET_FILE:board_library>"
                                                           "SYSTOLA_C_FLAGS=${c_flags}")
