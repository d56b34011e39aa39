"""The benches of `nvbrick_endpoint`."""
