"""One module for each command. Each has `run(arguments)`, which gives a `Result`."""
