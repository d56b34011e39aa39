"""Benches of `nvbrick_node`, with a golden peer on each link."""
