# Writes to OUTPUT a C++ initializer {name, text} for each file with EXTENSION in FOLDER or below it. The names have no
# folder, and come in alphabetical order, packages first.

file(GLOB_RECURSE paths "${FOLDER}/*.${EXTENSION}")
set(names "")
foreach(path IN LISTS paths)
  get_filename_component(name "${path}" NAME)
  if(DEFINED path_of_${name})
    message(FATAL_ERROR "${path} and ${path_of_${name}} would be written to the same file; rename one")
  endif()
  set(path_of_${name} "${path}")
  list(APPEND names "${name}")
endforeach()

list(SORT names)
set(packages ${names})
list(FILTER packages INCLUDE REGEX "_pkg[.]")
list(FILTER names EXCLUDE REGEX "_pkg[.]")

set(initializers "")
foreach(name IN LISTS packages names)
  file(READ "${path_of_${name}}" text)
  string(APPEND initializers "{\"${name}\", R\"source(${text})source\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${initializers}")
