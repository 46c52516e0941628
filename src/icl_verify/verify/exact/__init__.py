"""Proofs and certified counterexamples."""
