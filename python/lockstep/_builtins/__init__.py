"""The functions and classes that kernels in Python use, as they work under CPython.

The compiler has its own version of each, or inlines the code that is here.
"""
