add_test(NAME tensorflow COMMAND python3 -B -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_property(TEST tensorflow PROPERTY ENVIRONMENT "SYSTOLA=$<TARGET_FILE:systola>"
                                      "IMPORTER_PROBE=$<TARGET_FILE:importer_probe>")
