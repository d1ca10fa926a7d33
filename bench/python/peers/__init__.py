"""The examples as the users of other libraries write them, with each library's default arithmetic.

A module has `run_NAME(*numbers, *inputs, output)` for each example; `start(device, threads)`, which tells
whether it has the device; and `array(values)`, which on a CPU shares the host's memory. For a GPU it also has
`upload(values, array)`, `download(array, values)` and `synchronize()`.

A module of simulations has those three on each device, `start`, and `prepare_NAME(*first_state, *numbers)`,
which gives its own arrays for that state and a function that advances them.
"""
