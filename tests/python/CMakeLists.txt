add_library(board_library MODULE board_library.cpp)
target_link_libraries(board_library PRIVATE rtl_board)

add_test(NAME python COMMAND python3 -B -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_property(TEST python PROPERTY ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python"
                                              "SYSTOLA_BOARD_LIBRARY=$<TARGET_FILE:board_library>")
