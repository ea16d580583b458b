# The sysroot's headers, with its archive of static_fmt.cpp.
find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
if(NOT TARGET fmt::fmt)
  add_library(fmt::fmt STATIC IMPORTED GLOBAL)
  set_target_properties(fmt::fmt PROPERTIES IMPORTED_LOCATION "${CMAKE_SYSROOT}/static_fmt.a"
                                            INTERFACE_INCLUDE_DIRECTORIES "${FMT_INCLUDE_DIR}")
endif()
set(fmt_FOUND TRUE)
