add_library(board_library MODULE board_library.cpp rtl_under_python.cpp)
target_link_libraries(board_library PRIVATE rtl_board)

add_test(NAME python COMMAND python3 -B -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_property(TEST python PROPERTY ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python"
                                              "SYSTOLA_BOARD_LIBRARY=$<TARGET_FILE:board_library>")

if(SYSTOLA_SANITIZE)
  # Python is not instrumented, so ASan must be loaded first, with the library whose exceptions it intercepts.
  foreach(library libasan.so libstdc++.so)
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=${library} OUTPUT_VARIABLE path
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(APPEND preload "${path}:")
  endforeach()
  # The interpreter frees little at exit.
  set_property(TEST python APPEND PROPERTY ENVIRONMENT "LD_PRELOAD=${preload}" ASAN_OPTIONS=detect_leaks=0)
endif()
