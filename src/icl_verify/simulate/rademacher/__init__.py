"""Empirical Rademacher complexity: exact where the supremum has a closed form, else by ascent."""
