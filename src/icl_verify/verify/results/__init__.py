"""Findings and reports, and the rules that turn them into a verdict."""
