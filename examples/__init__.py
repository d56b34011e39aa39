"""Designs that use nvbrick as a user would. The tests run each of them."""
