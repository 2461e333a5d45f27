"""SciPy's splines, mass functions and maximum likelihood, for the study of dynamics."""

import json
import sys

import numpy as np
from scipy import interpolate, optimize, stats


def log_mass(count: np.ndarray, mean: np.ndarray, size: float) -> np.ndarray:
    return stats.nbinom.logpmf(count, size, size / (size + mean))


def autoregression(counts: np.ndarray) -> list[float]:
    level = counts.mean()
    before = np.concatenate([[level], counts[:-1]])

    def loss(place: np.ndarray) -> float:
        return -log_mass(counts, level + place[0] * (before - level), np.exp(place[1])).sum()

    return [
        -optimize.minimize(loss, [0, 1], bounds=[(0, most), (-9, 18)]).fun for most in (1e-12, 1)
    ]


request = json.load(sys.stdin)
answer = {
    "splines": [
        interpolate.CubicSpline(case["xs"], case["ys"], bc_type="natural")(case["at"]).tolist()
        for case in request["splines"]
    ],
    "masses": [log_mass(*case) for case in request["masses"]],
    "benchmarks": autoregression(np.array(request["counts"])),
}
json.dump(answer, sys.stdout)
