"""Reads the LaTeX in a claim, by putting it into the plain language.

What a formula means depends on the claim's other lines. So the claim is read until those have
settled, and only the last reading refuses what is still in doubt.
"""
