find_path(ONNX_TEST_DATA node/test_relu/model.onnx PATH_SUFFIXES share/libonnx-testdata/data REQUIRED)

add_executable(importer_probe importer_probe.cpp)
target_link_libraries(importer_probe PRIVATE systola_compiler)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  get_filename_component(name "${file}" NAME_WE)
  string(REPLACE "test_" "onnx_" name "${name}")
  add_test(NAME ${name} COMMAND python3 -B -m pytest -q -p no:cacheprovider "${file}")
  set_property(TEST ${name} PROPERTY ENVIRONMENT "SYSTOLA=$<TARGET_FILE:systola>"
                                     "IMPORTER_PROBE=$<TARGET_FILE:importer_probe>" "ONNX_TEST_DATA=${ONNX_TEST_DATA}")
endforeach()
