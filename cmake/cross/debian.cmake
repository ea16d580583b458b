# Debian's cross compiler for `triplet`, with the headers and libraries of SYSTOLA_SYSROOT, a folder that
# scripts/support/cross.sh fills.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${triplet}-gcc)
set(CMAKE_CXX_COMPILER ${triplet}-g++)
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")

if(NOT IS_DIRECTORY "${SYSTOLA_SYSROOT}/usr/lib/${triplet}")
  message(FATAL_ERROR "Set SYSTOLA_SYSROOT to the libraries for ${triplet}, or run scripts/check-cross, which gets them.")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SYSTOLA_SYSROOT)
set(CMAKE_SYSROOT "${SYSTOLA_SYSROOT}")
set(CMAKE_LIBRARY_ARCHITECTURE ${triplet})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)

# The compiler would prefer the C library that came with it to the sysroot's, so its search is spelt out.
execute_process(COMMAND ${triplet}-gcc -print-file-name=include OUTPUT_VARIABLE gcc_headers
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "/lib/gcc-cross/.*/([0-9]+)/include$" "/${triplet}/include/c++/\\1" cxx_headers "${gcc_headers}")
set(c_search "-isystem \"${gcc_headers}\" -isystem =/usr/include/${triplet} -isystem =/usr/include")
set(cxx_search "-isystem \"${cxx_headers}\" -isystem \"${cxx_headers}/${triplet}\" -isystem \"${cxx_headers}/backward\"")
set(CMAKE_C_FLAGS_INIT "-D_FILE_OFFSET_BITS=64 -pthread -nostdinc ${c_search}")
set(CMAKE_CXX_FLAGS_INIT "-D_FILE_OFFSET_BITS=64 -Wno-psabi -pthread -nostdinc ${cxx_search} ${c_search}")

# A board's image may have an older C++ library. A module keeps its static libraries to itself, since its process may
# hold other versions of them.
set(library_search "-B \"${CMAKE_SYSROOT}/usr/lib/${triplet}\" -B \"${CMAKE_SYSROOT}/lib/${triplet}\"")
set(stand_ins "\"${CMAKE_SYSROOT}/older_glibc.o\" \"${CMAKE_SYSROOT}/fewer_tiff_codecs.o\"")
set(CMAKE_EXE_LINKER_FLAGS_INIT "${library_search} -static-libstdc++ ${stand_ins}")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT} -Wl,--exclude-libs,ALL")

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR} -L "${CMAKE_SYSROOT}")
