#!/bin/sh
# Builds and runs a user's project, outside the tree. The second argument says where that finds an LLVM of its own.
# Usage: consume.sh install|subdirectory|fetch none|first|last SOURCE_DIR BUILD_DIR [CMAKE_OPTION]...
set -eu
method=$1 own_llvm=$2 source=$3 build=$4
shift 4

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$source/tests/packaging/consumer" "$work/project"
cp "$source/examples/first_program.cpp" "$source/examples/bundle/saxpy.cpp" "$work/project"

case $method in
  install)
    cmake --install "$build" --prefix "$work/staged"
    # A package that is moved must still work.
    mv "$work/staged" "$work/prefix"
    "$work/prefix/bin/lockstep" --version
    at=$work/prefix
    ;;
  subdirectory)
    at=$source
    ;;
  fetch)
    # The working tree as it is now, committed or not.
    git init -q -b main "$work/repository"
    (cd "$source" && cp -r CMakeLists.txt LICENSE cmake include src "$work/repository")
    git -C "$work/repository" add .
    git -C "$work/repository" -c user.name=Test -c user.email=test@example.invalid commit -q -m Snapshot
    at=file://$work/repository
    ;;
esac

cmake -S "$work/project" -B "$work/build" -G Ninja -DMETHOD="$method" -DLOCKSTEP_AT="$at" -DOWN_LLVM="$own_llvm" \
  --no-warn-unused-cli -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON \
  -DCMAKE_CXX_COMPILER_LAUNCHER="$source/tests/packaging/reuse-objects.sh;$build" "$@"
cmake --build "$work/build"

if [ "$own_llvm" = none ]; then
  test "$(LOCKSTEP_CACHE_DIR="$work/cache" "$work/build/consumer")" = "9 18 29 44"
  "$build/bin/lockstep" bundle "$source/examples/bundle/saxpy.lk" -o "$work/saxpy.lkb" --target cpu
  test "$("$work/build/saxpy" "$work/saxpy.lkb")" = "12 24 36"
  exit
fi
for kind in static shared; do
  printed=$(LOCKSTEP_CACHE_DIR="$work/cache-$kind" "$work/build/with-$kind-llvm")
  test "$printed" = "$(printf 'i32* compiled\n42\ni32* compiled')"
done
