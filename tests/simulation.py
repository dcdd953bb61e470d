"""Rates with noise like that of real logs, once their patterns are taken out."""

import numpy as np


def noisy(generator, levels, spread=None):
    """Neighbouring windows are alike, and one in a hundred is an outlier."""
    likeness, spread = generator.uniform(0, 0.8), spread or generator.uniform(0.02, 0.12)
    shocks = generator.normal(0, spread * np.sqrt(1 - likeness**2), len(levels))
    noise = np.empty(len(levels))
    noise[0] = generator.normal(0, spread)
    for index in range(1, len(levels)):
        noise[index] = likeness * noise[index - 1] + shocks[index]
    outliers = np.where(generator.random(len(levels)) < 0.01, generator.uniform(0.1, 1.6, len(levels)), 1)
    return np.asarray(levels) * np.exp(noise) * outliers


def length(generator):
    return int(generator.choice([120, 300, 600, 1800]))
