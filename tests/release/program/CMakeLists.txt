# A user's project, as it was written for release 0.1.0. It must build unchanged against every later one.

cmake_minimum_required(VERSION 3.22)
project(User LANGUAGES CXX)

find_package(Systola 0.1 REQUIRED)

add_executable(user user.cpp)
target_link_libraries(user PRIVATE Systola::arch Systola::runtime Systola::rtl Systola::sim Systola::compiler
                                   Systola::explore)

file(STRINGS ../headers.txt includes)
list(TRANSFORM includes REPLACE ".+" "#include \"\\0\"\n")
file(WRITE "${PROJECT_BINARY_DIR}/every_header.cpp" ${includes})
add_library(every_header OBJECT "${PROJECT_BINARY_DIR}/every_header.cpp")
target_link_libraries(every_header PRIVATE Systola::compiler Systola::explore Systola::sim)
