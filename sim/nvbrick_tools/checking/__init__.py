"""The parts of `nvbrick check`: from the user's files to a verdict on each case."""
