systola_library(runtime)
target_link_libraries(systola_runtime PUBLIC systola_arch PRIVATE ${CMAKE_DL_LIBS})
foreach(library exif jpeg minizip png tiff webpdemux)
  target_link_libraries(systola_runtime PRIVATE Systola::external_${library})
endforeach()
find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
target_include_directories(systola_runtime SYSTEM PRIVATE "${STB_INCLUDE_DIR}")

if(SYSTOLA_RUNTIME_ONLY AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm|aarch64)")
  # Every Zynq has NEON. With no choice of instructions left to make, Highway needs only its headers.
  set_property(SOURCE io/simd.cpp session/port_simd.cpp PROPERTY COMPILE_DEFINITIONS HWY_COMPILE_ONLY_STATIC)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    set_property(SOURCE io/simd.cpp session/port_simd.cpp PROPERTY COMPILE_OPTIONS -mfpu=neon)
  endif()
else()
  find_package(hwy REQUIRED)
  target_link_libraries(systola_runtime PRIVATE hwy::hwy)
endif()

# The exceptions of C++ callbacks pass through the C driver.
file(GLOB driver CONFIGURE_DEPENDS driver/*.c)
target_sources(systola_runtime PRIVATE ${driver})
set_source_files_properties(${driver} PROPERTIES COMPILE_OPTIONS "-std=c11;-fexceptions")
