systola_library(runtime)
target_link_libraries(systola_runtime PUBLIC systola_arch PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(systola_runtime PRIVATE Systola::external_exif Systola::external_jpeg Systola::external_png)

# The exceptions of C++ callbacks pass through the C driver.
file(GLOB driver CONFIGURE_DEPENDS driver/*.c)
target_sources(systola_runtime PRIVATE ${driver})
set_source_files_properties(${driver} PROPERTIES COMPILE_OPTIONS "-std=c11;-fexceptions")
