#!/bin/sh
# Builds the first example as a user's project, outside the tree.
# Usage: consume.sh install|subdirectory|fetch SOURCE_DIR BUILD_DIR [CMAKE_OPTION]...
set -eu
method=$1 source=$2 build=$3
shift 3

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$source/tests/packaging/consumer" "$work/project"
cp "$source/examples/first_program.cpp" "$work/project"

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

cmake -S "$work/project" -B "$work/build" -G Ninja -DMETHOD="$method" -DLOCKSTEP_AT="$at" --no-warn-unused-cli \
  -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON \
  -DCMAKE_CXX_COMPILER_LAUNCHER="$source/tests/packaging/reuse-objects.sh;$build" "$@"
cmake --build "$work/build"
test "$(LOCKSTEP_CACHE_DIR="$work/cache" "$work/build/consumer")" = "9 18 29 44"
