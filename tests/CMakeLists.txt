find_package(GTest REQUIRED)

# Builds every source file of the current folder into the test program test_<name>, linked with the other arguments.
function(systola_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  # Tests spend their time in the libraries; unoptimised, they compile in a third of the time.
  target_compile_options(test_${name} PRIVATE -O0)
  target_link_libraries(test_${name} PRIVATE GTest::gtest_main ${ARGN})
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
# A user's project, which its test builds against an installed copy.
list(FILTER lists EXCLUDE REGEX "/tests/release/program/CMakeLists.txt$")
if(SYSTOLA_RUNTIME_ONLY)
  list(FILTER lists INCLUDE REGEX "/tests/(support|graph|arch|runtime/[a-z]+|python/board_wheel)/CMakeLists.txt$")
endif()
foreach(list IN LISTS lists)
  get_filename_component(folder "${list}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
