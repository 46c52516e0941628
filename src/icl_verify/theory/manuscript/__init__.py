"""Drafts a paper file from a manuscript in LaTeX. TeX itself is never run."""
