"""For each built-in paper, which experiment or formula gives which quantity."""
