add_test(NAME random_graphs COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/compare.py" --tool $<TARGET_FILE:systola>)
add_test(NAME random_graphs_int8 COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/compare.py" --tool $<TARGET_FILE:systola>
                                         --int8 --count 40)
