systola_library(runtime)
target_link_libraries(systola_runtime PUBLIC systola_arch PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(systola_runtime PRIVATE Systola::external_exif Systola::external_jpeg Systola::external_png)
