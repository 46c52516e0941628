"""Numbers in, findings out: rates, tails, means and fits."""
