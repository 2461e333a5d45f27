"""The particle filter in NumPy, with its quickest generator, and resampling without a search."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

# The states at the start, and what moves them on in place and returns the counts' means.
Process = tuple[list[np.ndarray], Callable[..., np.ndarray]]


def ricker(values: dict, particles: int, _steps: int, rng: np.random.Generator) -> Process:
    r, k, sigma, phi = (values[name] for name in ("r", "k", "sigma", "phi"))

    def advance(population: np.ndarray) -> np.ndarray:
        growth = rng.standard_normal(particles)
        growth *= sigma
        growth -= population * (1 / k)
        population *= np.exp(growth, out=growth)
        population *= r
        return phi * population

    return [np.full(particles, float(values["P0"]))], advance


def sir(values: dict, particles: int, steps: int, rng: np.random.Generator) -> Process:
    contact = -values["beta"] / values["N"] / steps
    recovery = -np.expm1(-values["mu"] / steps)

    def advance(susceptible: np.ndarray, negative: np.ndarray) -> np.ndarray:
        before = susceptible.copy()
        for _ in range(steps):
            soured = rng.binomial(susceptible, -np.expm1(contact * negative))
            negative += soured - rng.binomial(negative, recovery)
            susceptible -= soured
        return values["rho"] * (before - susceptible)

    return [
        np.full(particles, round(value)) for value in (values["eta"] * values["N"], values["I0"])
    ], advance


def particle_filter(case: dict, rng: np.random.Generator) -> float:
    particles, size, counts = case["particles"], case["values"]["psi"], np.array(case["counts"])
    states, advance = {"sir": sir, "ricker": ricker}[case["model"]](
        case["values"], particles, case["steps"], rng
    )
    total = np.sum(
        gammaln(counts + size) - gammaln(size) - gammaln(counts + 1) + size * np.log(size)
    )
    places = np.arange(1.0, particles + 1)
    for count in counts:
        means = advance(*states)
        weights = np.log(means + size)
        weights *= -(count + size)
        if count > 0:
            weights += count * np.log(means)
        largest = weights.max()
        weights -= largest
        sums = np.cumsum(np.exp(weights, out=weights))
        total += largest + np.log(sums[-1] / particles)
        sums *= particles / sums[-1]
        sums += rng.random()
        if case.get("search"):
            ancestors = np.searchsorted(sums, places)
        else:
            ancestors = np.cumsum(
                np.bincount(sums.astype(np.intp), minlength=particles)[:particles]
            )
        states = [state.take(ancestors) for state in states]
    return total


def main() -> None:
    np.seterr(divide="ignore")
    case = json.loads(sys.argv[1])
    rng = np.random.Generator(np.random.SFC64(0))
    runs = []
    for _ in range(case["replicates"]):
        start = time.process_time()
        log_likelihood = particle_filter(case, rng)
        runs.append({"logLikelihood": log_likelihood, "seconds": time.process_time() - start})
    print(json.dumps(runs))


if __name__ == "__main__":
    main()
