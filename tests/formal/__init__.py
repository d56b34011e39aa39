"""Proofs about the real components, with SymbiYosys. See docs/internals/verification.md."""
