"""The cases of `nvbrick check`, and how it tells from a design's ports which of them apply."""
