cmake_minimum_required(VERSION 3.22)
project(Classify LANGUAGES CXX)

find_package(Systola 0.1 REQUIRED)

add_executable(classify classify.cpp)
if(Systola_RUNTIME_ONLY)
  target_compile_definitions(classify PRIVATE ON_A_BOARD)
  target_link_libraries(classify PRIVATE Systola::runtime)
else()
  target_link_libraries(classify PRIVATE Systola::sim)
endif()
