"""Benches of `nvbrick_switch`, with a golden peer on each port."""
