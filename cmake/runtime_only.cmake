# A board needs neither the compiler nor the simulators, and its image lacks what they are built with.

set(is_for_a_board ${CMAKE_CROSSCOMPILING})
if(EXISTS /proc/device-tree/compatible)
  file(STRINGS /proc/device-tree/compatible zynq REGEX "xlnx,zynq")
  if(zynq)
    set(is_for_a_board ON)
  endif()
endif()
option(SYSTOLA_RUNTIME_ONLY "Build only the runtime, and a program whose commands are run and selftest" ${is_for_a_board})
