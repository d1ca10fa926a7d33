"""The compiler behind `lockstep.kernel`, from a Python function to a plan of launches.

`translate` runs the function abstractly on one call's arguments. It inlines helpers, infers NumPy's types,
proves that parallel loops have no race, and writes a small tree of statements (`ir`). `plan` cuts that tree
into kernels, `printer` writes them in the kernel language, and `runner` launches them. The printer records
where each piece of text came from, so that `reports` can point every error into the user's Python.
"""

MISMATCH = object()
"""What a specialization gives for a call whose arrays need another."""
