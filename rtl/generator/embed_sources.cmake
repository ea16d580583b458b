# Writes to OUTPUT a C++ initializer {name, text} for each file in FOLDER with EXTENSION, packages first.

file(GLOB packages RELATIVE "${FOLDER}" "${FOLDER}/*_pkg.${EXTENSION}")
file(GLOB modules RELATIVE "${FOLDER}" "${FOLDER}/*.${EXTENSION}")
list(REMOVE_ITEM modules ${packages})

set(initializers "")
foreach(name IN LISTS packages modules)
  file(READ "${FOLDER}/${name}" text)
  string(APPEND initializers "{\"${name}\", R\"source(${text})source\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${initializers}")
