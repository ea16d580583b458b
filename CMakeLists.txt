cmake_minimum_required(VERSION 3.22)
project(Systola VERSION 0.1.0 LANGUAGES CXX)

option(SYSTOLA_TESTS "Build the tests" ON)
option(SYSTOLA_WERROR "Treat warnings as errors" OFF)

include(cmake/settings.cmake)

add_subdirectory(arch)
add_subdirectory(runtime)
add_subdirectory(rtl)
add_subdirectory(sim)
add_subdirectory(compiler)
add_subdirectory(cli)

if(SYSTOLA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
