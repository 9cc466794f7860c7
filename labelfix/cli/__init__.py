"""The command line: each file names a command, its step and how its result is printed."""
