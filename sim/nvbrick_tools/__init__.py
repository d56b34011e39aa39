"""The command line, and what drives the simulators."""
