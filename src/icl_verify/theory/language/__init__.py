"""From text to a Statement: the grammar of formulas, and claim files."""
