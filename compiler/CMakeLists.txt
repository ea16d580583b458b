find_package(Protobuf REQUIRED)
# Only ONNX's protobuf classes: the packaged checker and shape inference stop at opset 17 and misjudge newer models.
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)

# Only LLVM's ADT and Support, linked statically. Its own CMake package would need every one of its tools.
find_path(LLVM_INCLUDE_DIR llvm/ADT/SmallVector.h PATH_SUFFIXES include/llvm-16 llvm-16 REQUIRED)
find_path(LLVM_C_INCLUDE_DIR llvm-c/DataTypes.h PATH_SUFFIXES include/llvm-c-16 llvm-c-16 REQUIRED)
find_library(LLVM_SUPPORT_LIBRARY libLLVMSupport.a PATH_SUFFIXES llvm-16/lib REQUIRED)
find_library(LLVM_DEMANGLE_LIBRARY libLLVMDemangle.a PATH_SUFFIXES llvm-16/lib REQUIRED)
find_library(TERMINFO_LIBRARY tinfo REQUIRED)

# The float reference that calibrates the 8-bit core. Debian keeps the build without threads in a folder of its own.
find_path(OPENBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas-serial openblas REQUIRED)
find_library(OPENBLAS_LIBRARY openblas PATH_SUFFIXES openblas-serial REQUIRED)

systola_library(compiler)
target_compile_definitions(systola_compiler PRIVATE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_include_directories(systola_compiler SYSTEM PRIVATE "${LLVM_INCLUDE_DIR}" "${LLVM_C_INCLUDE_DIR}")
set_source_files_properties(int8/reference/blas.cpp PROPERTIES INCLUDE_DIRECTORIES "${OPENBLAS_INCLUDE_DIR}")
target_link_libraries(
  systola_compiler
  PUBLIC systola_runtime
  PRIVATE systola_sim ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf ${LLVM_SUPPORT_LIBRARY} ${LLVM_DEMANGLE_LIBRARY}
          ${TERMINFO_LIBRARY} ${OPENBLAS_LIBRARY})

# These loop over every weight or every vector, and GCC vectorises such loops only at -O3. The results are the same.
set_source_files_properties(
  onnx/weights.cpp ir/verify_tiled.cpp ir/verify_machine.cpp quantize/weights.cpp schedule/dependences.cpp
  int8/reference/evaluate_stages.cpp int8/reference/panels.cpp int8/calibrate/bounds.cpp
  int8/calibrate/observations.cpp int8/calibrate/sensitivity.cpp int8/quantize/passes.cpp int8/quantize/rounding.cpp
  int8/quantize/sum_format.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-fno-trapping-math")
