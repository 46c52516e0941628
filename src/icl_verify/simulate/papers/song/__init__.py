"""Single-index tasks, and the learners that are tried on them."""
