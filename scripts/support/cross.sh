# shellcheck shell=bash
# Sourced after common.sh by the scripts that build for the boards' processors.

# That of PYNQ 3.0 and 3.1, and of Ubuntu 22.04.
board_glibc=2.35

# Sets `architecture` (Debian's name), `triplet`, `qemu` and `wheel_platform`.
# shellcheck disable=SC2034
choose_processor() {
  case $1 in
    armhf) architecture=armhf triplet=arm-linux-gnueabihf qemu=qemu-arm wheel_platform=linux_armv7l ;;
    aarch64) architecture=arm64 triplet=aarch64-linux-gnu qemu=qemu-aarch64 wheel_platform=linux_aarch64 ;;
    *)
      echo "There is no processor \"$1\". Zynq-7000 has armhf, and Zynq UltraScale+ has aarch64." >&2
      exit 2
      ;;
  esac
}

# cached FOLDER FUNCTION [ARGUMENT...]: calls `FUNCTION FOLDER ARGUMENT...` to fill the folder, unless the same
# function and arguments have done so already.
cached() {
  local recipe
  recipe=$(declare -f "$2" && echo "${@:3}")
  mkdir -p "$(dirname "$1")"
  (
    flock 9
    [ "$(cat "$1/.recipe" 2>/dev/null)" != "$recipe" ] || exit 0
    echo "Downloading into $1"
    rm -rf "$1"
    "$2" "$1" "${@:3}"
    echo "$recipe" >"$1/.recipe"
  ) 9>"$1.lock"
}

# fill_sysroot FOLDER RELEASE LIBRARY...
fill_sysroot() {
  scripts/support/unpack-foreign "$1" "$architecture" "$2" libc6 libc6-dev libcrypt-dev libgcc-s1 linux-libc-dev
  scripts/support/unpack-foreign "$1" "$architecture" bookworm "${@:3}"
}

# compile_into_sysroot FILE OPTION...: makes an object and an archive of that file of cmake/cross, unless they are of
# the same text.
compile_into_sysroot() (
  flock 9
  cmp -s "cmake/cross/$1" "$sysroot/$1" && exit
  "$triplet-gcc" -O2 -fPIC "${@:2}" -c "cmake/cross/$1" -o "$sysroot/${1%.*}.o"
  "$triplet-ar" rcs "$sysroot/${1%.*}.a" "$sysroot/${1%.*}.o"
  cp "cmake/cross/$1" "$sysroot"
) 9>"$sysroot.lock"

# Sets `sysroot` to a folder with the C library of the named Debian release, and the libraries that the runtime calls.
need_sysroot() {
  local libraries
  mapfile -t libraries < <(grep -v '^#' scripts/dependencies/board-libraries.txt)
  sysroot=${cache:?}/boards/$1-$architecture
  cached "$sysroot" fill_sysroot "$1" "${libraries[@]}"
  compile_into_sysroot older_glibc.c -isystem "$sysroot/usr/include/$triplet" -isystem "$sysroot/usr/include"
  compile_into_sysroot fewer_tiff_codecs.c
  compile_into_sysroot static_fmt.cpp -std=c++20 -Wno-psabi -idirafter "$sysroot/usr/include"
}

# Fails unless the program or module needs only the C library and libgcc, in versions that a board has.
check_needs() {
  local headers others newest
  headers=$("$triplet-objdump" --private-headers "$1")
  others=$(awk '$1 == "NEEDED" && $2 !~ /^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s)\.so)/ { print $2 }' <<<"$headers")
  newest=$(grep -oP 'GLIBC_\K[0-9.]+' <<<"$headers" | sort -V | tail -n 1)
  echo "${1##*/} needs glibc $newest${others:+ and $others}"
  if [ -n "$others" ] || ! printf '%s\n' "$newest" "$board_glibc" | sort -V --check=quiet; then
    echo "A board has glibc $board_glibc, and may have no other library." >&2
    return 1
  fi
}
