systola_library(rtl)
target_link_libraries(systola_rtl PUBLIC systola_arch)

# Builds the files of a folder and its subfolders into the library, so that the program needs none beside it.
function(embed_sources folder extension output)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.${extension})
  set(embedded "${CMAKE_CURRENT_BINARY_DIR}/${output}")
  add_custom_command(
    OUTPUT "${embedded}"
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/${folder}" -DEXTENSION=${extension}
            "-DOUTPUT=${embedded}" -P "${CMAKE_CURRENT_SOURCE_DIR}/generator/embed_sources.cmake"
    DEPENDS ${sources} generator/embed_sources.cmake
    VERBATIM)
  target_sources(systola_rtl PRIVATE "${embedded}")
endfunction()

embed_sources(common sv common_sources.inc)
embed_sources(core sv core_sources.inc)
embed_sources(int8 sv int8_sources.inc)
embed_sources(boards tcl vivado_scripts.inc)
target_include_directories(systola_rtl PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
