option(SYSTOLA_FUZZ "Build the libFuzzer program, with clang; scripts/fuzz sets the flags that it needs" OFF)

if(SYSTOLA_FUZZ)
  # Of the compiler it takes only the front end, and of sim one emulator, since instrumented code is slow to build.
  file(GLOB_RECURSE front_end CONFIGURE_DEPENDS ../../compiler/onnx/*.cpp ../../compiler/tensorflow/*.cpp
       ../../compiler/simplify/*.cpp ../../compiler/ir/geometry/layout.cpp ../../compiler/ir/geometry/reductions.cpp)
  file(GLOB int8_emulator CONFIGURE_DEPENDS ../../sim/int8/*.cpp ../../sim/emulator/sparse_memory.cpp)
  find_package(hwy REQUIRED)
  add_executable(fuzz fuzz.cpp run_targets.cpp targets.cpp ${front_end} ${int8_emulator})
  target_compile_definitions(fuzz PRIVATE $<TARGET_PROPERTY:systola_compiler,COMPILE_DEFINITIONS>)
  target_link_libraries(fuzz PRIVATE systola_runtime hwy::hwy ${ONNX_PROTO_LIBRARY} ${Protobuf_LIBRARY_RELEASE})
  target_include_directories(fuzz SYSTEM PRIVATE "${LLVM_INCLUDE_DIR}" "${LLVM_C_INCLUDE_DIR}")
  target_link_libraries(fuzz PRIVATE ${LLVM_SUPPORT_LIBRARY} ${LLVM_DEMANGLE_LIBRARY} ${TERMINFO_LIBRARY})
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()

add_executable(mutate mutate.cpp run_targets.cpp targets.cpp)
target_link_libraries(mutate PRIVATE systola_compiler)
set(seeds "${CMAKE_CURRENT_BINARY_DIR}/seeds")
add_test(NAME fuzz_seeds COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/seeds.py" $<TARGET_FILE:systola> "${seeds}")
add_test(NAME fuzz_mutations COMMAND mutate "${seeds}")
set_tests_properties(fuzz_seeds PROPERTIES FIXTURES_SETUP seeds)
set_tests_properties(fuzz_mutations PROPERTIES FIXTURES_REQUIRED seeds)
