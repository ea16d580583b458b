find_package(CLI11 REQUIRED)

# Subcommands register themselves, so their objects go straight into the program; a library would drop them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(SYSTOLA_RUNTIME_ONLY)
  list(FILTER sources INCLUDE REGEX "/cli/(run|selftest|support/(command|findings_job|job|main|options|shared_options))\\.cpp$")
endif()
add_executable(systola ${sources})
set_target_properties(systola PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set_property(SOURCE support/main.cpp PROPERTY COMPILE_DEFINITIONS "SYSTOLA_VERSION=\"${PROJECT_VERSION}\""
                                              "SYSTOLA_TOOL_PATH=\"${SYSTOLA_TOOL_PATH}\"")
# Reading options takes no time to run, and optimising the parser takes long.
target_compile_options(systola PRIVATE -O1)
target_link_libraries(systola PRIVATE systola_runtime CLI11::CLI11)
if(NOT SYSTOLA_RUNTIME_ONLY)
  target_link_libraries(systola PRIVATE systola_rtl systola_sim systola_compiler systola_explore)

  # export-c writes the C driver's sources, so they are built in.
  set(driver "${PROJECT_SOURCE_DIR}/runtime/driver")
  set(embed "${PROJECT_SOURCE_DIR}/rtl/generator/embed_sources.cmake")
  file(GLOB driver_sources CONFIGURE_DEPENDS "${driver}/*")
  add_custom_command(
    OUTPUT driver_sources.inc
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${driver}" "-DEXTENSION=[ch]" -DOUTPUT=driver_sources.inc -P "${embed}"
    DEPENDS ${driver_sources} "${embed}"
    VERBATIM)
  target_sources(systola PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/driver_sources.inc")
  set_property(SOURCE export_c.cpp PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
endif()
