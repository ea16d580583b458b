find_package(hwy REQUIRED)

systola_test(sim systola_sim hwy::hwy)

# Each architecture costs a Verilator build, so the tests of the core run as several programs, side by side.
set_tests_properties(sim PROPERTIES ENVIRONMENT "GTEST_FILTER=-Core*:Stock/*:Extended/*:Int8Core*")
foreach(part Core Stock/ Extended/ Int8Core)
  string(REPLACE "/" "" name "sim_${part}")
  string(TOLOWER "${name}" name)
  add_test(NAME ${name} COMMAND test_sim "--gtest_filter=${part}*")
endforeach()
