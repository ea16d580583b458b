find_package(hwy REQUIRED)

systola_library(sim)
target_link_libraries(systola_sim PUBLIC systola_runtime systola_rtl PRIVATE hwy::hwy ${CMAKE_DL_LIBS})

# Only -O3 vectorises its loops over lanes.
set_source_files_properties(emulator/machine.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
