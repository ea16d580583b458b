# Finds the small libraries that Systola's own libraries call. The installed package includes this file too, since a
# program that links a static library must link what that library calls.

# Makes the target Systola::external_<name> of lib<name>. The remaining arguments are the targets that it calls.
function(systola_find_library name header debian_package)
  if(TARGET Systola::external_${name})
    return()
  endif()
  set(files ${name})
  if(CMAKE_CROSSCOMPILING)
    # A board's image may lack the shared library, or have another version of it.
    list(PREPEND files lib${name}.a)
  endif()
  find_library(SYSTOLA_${name}_LIBRARY NAMES ${files})
  find_path(SYSTOLA_${name}_INCLUDE_DIR ${header})
  if(NOT SYSTOLA_${name}_LIBRARY OR NOT SYSTOLA_${name}_INCLUDE_DIR)
    message(FATAL_ERROR "Systola needs lib${name} and ${header}. On Debian or Ubuntu, install ${debian_package}.")
  endif()
  add_library(Systola::external_${name} UNKNOWN IMPORTED)
  set_target_properties(
    Systola::external_${name}
    PROPERTIES IMPORTED_LOCATION "${SYSTOLA_${name}_LIBRARY}"
               INTERFACE_INCLUDE_DIRECTORIES "${SYSTOLA_${name}_INCLUDE_DIR}" INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

systola_find_library(z zlib.h zlib1g-dev)
systola_find_library(edlib edlib.h libedlib-dev)
systola_find_library(unistring uniconv.h libunistring-dev)
systola_find_library(exif libexif/exif-data.h libexif-dev)
systola_find_library(jpeg jpeglib.h libjpeg-dev)
systola_find_library(png png.h libpng-dev Systola::external_z)
systola_find_library(webp webp/decode.h libwebp-dev)
systola_find_library(webpdemux webp/demux.h libwebp-dev Systola::external_webp)
systola_find_library(minizip minizip/unzip.h libminizip-dev Systola::external_z)
if(CMAKE_CROSSCOMPILING)
  # The static libtiff needs what the shared one brings with it.
  systola_find_library(deflate libdeflate.h libdeflate-dev)
  set(systola_tiff_needs Systola::external_deflate Systola::external_jpeg Systola::external_z)
endif()
systola_find_library(tiff tiffio.h libtiff-dev ${systola_tiff_needs})
