"""`python -m lockstep` is the `lockstep` command."""

from _lockstep_command import main

main()
