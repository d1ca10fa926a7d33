"""Starts the `lockstep` program that the package carries.

This lies outside the package, so as not to load NumPy.
"""

import importlib.util
import os
import signal
import sys


def main() -> None:
    package = importlib.util.find_spec("lockstep")
    assert package is not None and package.origin is not None
    for number in (
        signal.SIGPIPE,
        signal.SIGXFSZ,
    ):  # Python ignores these, and the program would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(package.origin), "bin", "lockstep"), ["lockstep", *sys.argv[1:]])
