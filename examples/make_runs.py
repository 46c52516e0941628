"""Writes runs.csv: how far the mean of n standard Gaussian vectors in d dimensions is from 0."""

import itertools
from pathlib import Path

import numpy as np

random = np.random.default_rng(0)
rows = ["n,d,seed,error"]
for n, d, seed in itertools.product((10, 30, 100, 300, 1000), (8, 32, 128), range(6)):
    rows.append(f"{n},{d},{seed},{np.linalg.norm(random.standard_normal((n, d)).mean(0)):.4g}")
Path(__file__).with_name("runs.csv").write_text("\n".join(rows) + "\n")
