systola_library(rtl)
target_link_libraries(systola_rtl PUBLIC systola_arch)

# The core's sources are built into the library, so that the program needs no files beside it.
file(GLOB core_sources CONFIGURE_DEPENDS core/*.sv)
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/core_sources.inc")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/core" "-DOUTPUT=${embedded}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/embed_sources.cmake"
  DEPENDS ${core_sources} embed_sources.cmake
  VERBATIM)
target_sources(systola_rtl PRIVATE "${embedded}")
target_include_directories(systola_rtl PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
