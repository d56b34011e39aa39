"""The measurements behind the manual's figures. Run by `make bench`."""
