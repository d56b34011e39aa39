"""The tests, laid out as the source is, and the proofs, coverage and mutants."""
