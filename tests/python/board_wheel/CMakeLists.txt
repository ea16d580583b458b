# scripts/package-boards runs try_wheel.py on this library.
add_library(moving_board MODULE moving_board.cpp ../board_library.cpp)
target_link_libraries(moving_board PRIVATE simulated_board)
