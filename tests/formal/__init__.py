"""Proofs about the real components, with SymbiYosys. docs/proofs.md gives their assumptions."""
