"""A formula as floats and as intervals."""
