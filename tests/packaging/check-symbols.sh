#!/bin/sh
# Checks that the shared library neither exports LLVM's symbols nor takes any from elsewhere, and has no unused target.
# Usage: check-symbols.sh LIBRARY COMMAND
set -eu

# An empty entry would load libraries from the current folder, such as one that is being scanned.
if readelf --dynamic "$1" "$2" | grep -E 'R(UN)?PATH.*(\[:|::|:\])'; then exit 1; fi

visible=$(nm --dynamic --demangle "$1")
echo "$visible" | grep -q 'lockstep::open_device'
if echo "$visible" | grep -v 'lockstep::' | grep -i llvm; then exit 1; fi
if readelf --dynamic "$1" | grep -E 'NEEDED.*(LLVM|z3|icu)'; then exit 1; fi

targets=$(nm "$1" | sed -n 's/.* LLVMInitialize\(.*\)TargetInfo$/\1/p')
echo "$targets" | grep -qx NVPTX
if echo "$targets" | grep -vxE 'AArch64|NVPTX|X86'; then exit 1; fi
