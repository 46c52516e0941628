"""One folder of experiments for each built-in paper."""
