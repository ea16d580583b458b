cmake_minimum_required(VERSION 3.22)
project(Systola VERSION 0.1.0 LANGUAGES CXX)

option(SYSTOLA_TESTS "Build the tests" ON)
option(SYSTOLA_WERROR "Treat warnings as errors" OFF)
option(SYSTOLA_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(SYSTOLA_TOOL_PATH "" CACHE STRING "A folder that the program searches first for Verilator and the C++ compiler")

include(cmake/runtime_only.cmake)
include(cmake/settings.cmake)

add_subdirectory(arch)
add_subdirectory(runtime)
if(NOT SYSTOLA_RUNTIME_ONLY)
  add_subdirectory(rtl)
  add_subdirectory(sim)
  add_subdirectory(compiler)
  add_subdirectory(explore)
endif()
add_subdirectory(cli)

# SKBUILD is set when pip is building.
if(SKBUILD OR (SYSTOLA_TESTS AND NOT SYSTOLA_RUNTIME_ONLY))
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(SYSTOLA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
