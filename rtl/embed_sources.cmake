# Writes to OUTPUT a C++ initializer {name, text} for each SystemVerilog file in FOLDER, packages first.

file(GLOB packages RELATIVE "${FOLDER}" "${FOLDER}/*_pkg.sv")
file(GLOB modules RELATIVE "${FOLDER}" "${FOLDER}/*.sv")
list(REMOVE_ITEM modules ${packages})

set(initializers "")
foreach(name IN LISTS packages modules)
  file(READ "${FOLDER}/${name}" text)
  string(APPEND initializers "{\"${name}\", R\"verilog(${text})verilog\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${initializers}")
