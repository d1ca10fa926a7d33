#!/bin/sh
# Checks that the runtime is small and has no LLVM, and runs the examples that link it on a new bundle.
# Usage: check-runtime.sh RUNTIME_LIBRARY LOCKSTEP PROGRAM...
set -eu
library=$1 lockstep=$2
shift 2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
test "$(wc -c < "$library")" -lt 2000000
if { ldd "$library"; nm "$library"; } | grep -i llvm; then exit 1; fi

"$lockstep" bundle examples/bundle/saxpy.lk -o "$work/saxpy.lkb"
for program in "$@"; do
  if ldd "$program" | grep -E 'liblockstep\.so|LLVM'; then exit 1; fi
  for device in cpu auto reference vulkan; do
    test "$("$program" "$work/saxpy.lkb" $device)" = "12 24 36"
  done
done
