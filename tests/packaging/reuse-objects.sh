#!/bin/sh
# A compiler launcher that spares the packaging tests a second and third build of the library. Its sources all
# have one command line, so three are really compiled, and the rest are copied from the build under test.
# One of the three calls functions of LLVM that release 14 lacks.
# Usage: reuse-objects.sh BUILD_DIR COMPILER [ARGUMENT]...
set -eu
build=$1
shift

previous=
for argument; do
  [ "$previous" = -o ] && object=$argument
  previous=$argument
done

case $object in
  */embedded.cpp.o | */support/error.cpp.o | */llvm/ir.cpp.o) exec "$@" ;;
  */lockstep.dir/*) exec cp "$build/CMakeFiles/lockstep.dir/${object#*/lockstep.dir/}" "$object" ;;
  *) exec "$@" ;;
esac
