"""A 2 x 5 Gb/s link on Lattice's ECP5-5G evaluation board. `make bitstream` builds it."""
