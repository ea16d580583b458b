add_test(NAME random_graphs COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/compare.py" --tool $<TARGET_FILE:systola>)
