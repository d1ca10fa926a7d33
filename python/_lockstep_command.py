"""Runs the `lockstep` command, which is the function `main` in the package's native module.

This lies outside the package, so as not to load NumPy.
"""

import ctypes
import importlib.machinery
import importlib.util
import locale
import os
import signal
import sys


def main() -> None:
    package = importlib.util.find_spec("lockstep")
    assert package is not None
    module = importlib.machinery.PathFinder.find_spec("_native", package.submodule_search_locations)
    assert module is not None
    native = ctypes.CDLL(module.origin)

    # Python's handler only sets a flag, which nothing would read from here on.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A C++ program starts in this locale, but Python has taken the user's.
    locale.setlocale(locale.LC_ALL, "C")

    words = [b"lockstep", *map(os.fsencode, sys.argv[1:])]
    # The C library ends the process, as it would after any `main`.
    native.exit(native.main(len(words), (ctypes.c_char_p * (len(words) + 1))(*words)))
