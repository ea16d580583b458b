# `cmake --install`, find_package(Systola) and the .deb.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(folders support graph arch runtime)
if(NOT SYSTOLA_RUNTIME_ONLY)
  list(APPEND folders rtl sim compiler explore)
endif()

set(headers "${CMAKE_INSTALL_INCLUDEDIR}/systola")
foreach(folder IN LISTS folders)
  set_target_properties(systola_${folder} PROPERTIES EXPORT_NAME ${folder})
  target_compile_features(systola_${folder} INTERFACE cxx_std_20)
  install(TARGETS systola_${folder} EXPORT SystolaTargets INCLUDES DESTINATION "${headers}")
  install(DIRECTORY ${folder} DESTINATION "${headers}" FILES_MATCHING PATTERN "*.h" PATTERN core EXCLUDE)
endforeach()

# A header that has moved keeps its old path, as a file that includes the new one.
set(forwarding "${PROJECT_BINARY_DIR}/forwarding_headers")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/moved_headers.txt)
file(STRINGS cmake/moved_headers.txt moves REGEX "^[^#]")
foreach(move IN LISTS moves)
  string(REPLACE " " ";" paths "${move}")
  list(POP_FRONT paths old)
  list(TRANSFORM paths REPLACE ".+" "#include \"\\0\"\n")
  list(JOIN paths "" includes)
  file(CONFIGURE OUTPUT "${forwarding}/${old}" CONTENT "#pragma once\n\n${includes}" @ONLY)
endforeach()
foreach(folder IN LISTS folders)
  if(EXISTS "${forwarding}/${folder}")
    install(DIRECTORY "${forwarding}/${folder}" DESTINATION "${headers}")
  endif()
endforeach()

install(TARGETS systola)
install(DIRECTORY arch/ DESTINATION "${CMAKE_INSTALL_DATADIR}/systola" FILES_MATCHING PATTERN "*.tarch")
install(DIRECTORY runtime/driver DESTINATION "${CMAKE_INSTALL_DATADIR}/systola")
install(DIRECTORY docs/ DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/systola")

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/Systola")
configure_file(cmake/SystolaConfig.cmake.in SystolaConfig.cmake @ONLY)
write_basic_package_version_file(SystolaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/SystolaConfig.cmake" "${PROJECT_BINARY_DIR}/SystolaConfigVersion.cmake"
              cmake/libraries.cmake DESTINATION "${package}")
install(EXPORT SystolaTargets NAMESPACE Systola:: DESTINATION "${package}")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Systola project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Deep-learning compiler and FPGA systolic-array accelerator")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The libraries are static, so a program that links them needs what they were built with.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "libedlib-dev, libexif-dev, libfmt-dev, libhwy-dev, libjpeg-dev, libminizip-dev, libpng-dev, libtiff-dev, \
libunistring-dev, libwebp-dev, nlohmann-json3-dev, zlib1g-dev")
if(SYSTOLA_RUNTIME_ONLY)
  set(CPACK_DEBIAN_PACKAGE_NAME systola-runtime)
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS systola)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, make, verilator, zlib1g-dev")
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libonnx-dev, libopenblas-serial-dev, libprotobuf-dev, llvm-16-dev")
endif()
include(CPack)
