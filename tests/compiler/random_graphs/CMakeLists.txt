set(compare python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/compare.py" --tool $<TARGET_FILE:systola>)
add_test(NAME random_graphs COMMAND ${compare})
add_test(NAME random_graphs_int8 COMMAND ${compare} --int8 --count 40)
add_test(NAME random_graphs_host_steps COMMAND ${compare} --int8 --host-steps --count 60)
