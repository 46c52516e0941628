"""What can be worked out from a statement alone: values, solutions and exponents."""
