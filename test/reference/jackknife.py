"""The half-panel jackknife: pyfixest fits the three samples, and linearmodels their stack."""

import json
import sys
import warnings

import numpy as np
import pandas as pd
import pyfixest as pf
from linearmodels.iv import IV2SLS
from scipy.linalg import block_diag

warnings.simplefilter("ignore")


def within(rows: pd.DataFrame, columns: list[str], effects: list[str]) -> np.ndarray:
    dummies = pd.get_dummies(rows[effects].astype(str)).to_numpy(float)
    values = rows[columns].to_numpy(float)
    return values - dummies @ np.linalg.lstsq(dummies, values)[0]


def mean_inverse_length(rows: pd.DataFrame) -> float:
    lengths = rows.groupby("firm").size()
    return np.average(1 / lengths, weights=lengths - 1)


def answer(
    rows: list[dict], terms: list[str], effects: list[str], iv: list[str], cluster: str
) -> dict:
    """With `iv`, the last term is instrumented by those columns."""
    whole = pd.DataFrame(rows).sort_values(["firm", "year"])
    whole = whole[whole.groupby("firm").y.transform("size") >= 4].reset_index()
    firms = whole.groupby("firm")
    is_earlier = firms.cumcount() < firms.y.transform("size") // 2
    parts = [whole, whole[is_earlier], whole[~is_earlier]]

    # The combination of the three in which the estimate stays and a bias of order 1/T goes.
    scales = [mean_inverse_length(part) for part in parts]
    shares = np.linalg.solve([[1, 1, 1], scales, [0, 1, -1]], [1, 0, 0])
    exogenous = terms[:-1] if iv else terms
    formula = f"y ~ {' + '.join(exogenous)} | {' + '.join(effects)}"
    formula += f" | {terms[-1]} ~ {' + '.join(iv)}" if iv else ""
    demeaner = pf.LsmrDemeaner(fixef_atol=1e-13, fixef_btol=1e-13)
    fits = [pf.feols(formula, part, demeaner=demeaner).coef()[terms].to_numpy() for part in parts]
    estimates = shares @ fits

    # Stacked, each sample has its own coefficients, and the clusters give their joint covariance.
    y = np.vstack([within(part, ["y"], effects) for part in parts])
    x, z = (
        block_diag(*(within(part, columns, effects) for part in parts))
        for columns in (terms, exogenous + iv)
    )
    clusters = pd.concat(parts)[cluster].factorize()[0]
    joint = IV2SLS(y, None, x, z).fit(cov_type="clustered", clusters=clusters).cov.to_numpy()

    def parameters(part: pd.DataFrame) -> int:
        return len(terms) + sum(part[name].nunique() - 1 for name in effects if name != "firm")

    def shrinkage(part: pd.DataFrame) -> float:
        return 1 - parameters(part) / (len(part) - part.firm.nunique())

    combination = np.kron(shares / np.sqrt([1, *map(shrinkage, parts[1:])]), np.eye(len(terms)))
    n, count = len(whole), whole[cluster].nunique()
    correction = (n - 1) / (n - parameters(whole) - 1) * count / (count - 1)

    # The source's variance, which holds for many periods.
    x = within(whole, terms, effects)
    residuals = within(whole, ["y"], effects)[:, 0] - x @ estimates
    d = 2 * x
    for part in parts[1:]:
        d[part.index] -= within(part, terms, effects)
    published = (d * residuals[:, None]) @ np.linalg.inv(x.T @ x)
    return {
        "observations": n,
        "shares": shares.tolist(),
        "estimates": estimates.tolist(),
        "errors": np.sqrt(correction * np.diag(combination @ joint @ combination.T)).tolist(),
        "published": np.sqrt((published**2).sum(0)).tolist(),
    }


json.dump([answer(**case) for case in json.load(sys.stdin)], sys.stdout)
