find_package(Protobuf REQUIRED)
# Only ONNX's protobuf classes: the packaged checker and shape inference stop at opset 17 and misjudge newer models.
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)

systola_library(compiler)
target_compile_definitions(systola_compiler PRIVATE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(systola_compiler PUBLIC systola_arch systola_runtime PRIVATE ${ONNX_PROTO_LIBRARY}
                                                                                   protobuf::libprotobuf)

# These loop over every weight or every vector, and GCC vectorises such loops only at -O3. The results are the same.
set_source_files_properties(
  onnx/weights.cpp tile/verify_tiled.cpp quantize/weights.cpp quantize/verify_machine.cpp schedule/dependences.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-fno-trapping-math")
