systola_library(arch)
target_link_libraries(systola_arch PUBLIC systola_graph)

# The presets are built in, so that an installed program finds them by name.
file(GLOB presets CONFIGURE_DEPENDS *.tarch)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${presets})
foreach(preset IN LISTS presets)
  get_filename_component(name "${preset}" NAME_WE)
  file(READ "${preset}" text)
  string(APPEND preset_entries "{\"${name}\", R\"(${text})\"},\n")
endforeach()
file(CONFIGURE OUTPUT presets.inc CONTENT "@preset_entries@" @ONLY)
target_include_directories(systola_arch PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

# Only -O3 vectorises its loops, which every constant passes through.
set_source_files_properties(number_format.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
