"""Fits each case by pyfixest, with linearmodels for Sargan's test and NumPy for Cragg-Donald."""

import json
import sys
import warnings

import numpy as np
import pandas as pd
import pyfixest as pf
from linearmodels.iv import IV2SLS
from scipy.linalg import eigvalsh

warnings.simplefilter("ignore")


def lag(data: pd.DataFrame, column: str, periods: int) -> np.ndarray:
    earlier = data[["firm", "year", column]].assign(year=data.year + periods)
    return data[["firm", "year"]].merge(earlier, how="left")[column].to_numpy()


def others_mean(data: pd.DataFrame, column: str, by: list[str]) -> pd.Series:
    groups = data.groupby(by)[column]
    count = groups.transform("count") - data[column].notna()
    return (groups.transform("sum") - data[column].fillna(0)) / count.where(count > 0)


def with_derived(data: pd.DataFrame) -> pd.DataFrame:
    """The columns for which pyfixest has no syntax."""
    if "industry" not in data:
        return data
    return data.assign(
        lag1=lag(data, "x", 1),
        lag2=lag(data, "x", 2),
        lead=lag(data, "y", -1),
        change=data.w - lag(data, "w", 1),
        peers=others_mean(data, "x", ["industry", "year"]),
        standard=(data.w - data.w.mean()) / data.w.std(),
    )


def summary(fit: pf.estimation.Feols) -> dict:
    fit.get_performance()
    tidy = fit.tidy().set_axis(["estimate", "se", "t", "p", "low", "high"], axis=1)
    within = None if np.isnan(fit._r2_within) else fit._r2_within
    r2 = {"r2": fit._r2, "adjustedR2": fit._adj_r2, "withinR2": within}
    return {"coefficients": tidy.to_dict("index"), "df": int(fit._df_t), **r2}


def diagnostics(data: pd.DataFrame, iv: dict) -> dict:
    """With the fixed effects as dummies."""
    dummies = [pd.get_dummies(data[name], prefix=name, drop_first=True) for name in iv["effects"]]
    controls = pd.concat([data[iv["controls"]].assign(one=1), *dummies], axis=1).astype(float)
    endogenous, instruments = data[iv["endogenous"]], data[iv["instruments"]]
    fit = IV2SLS(data[iv["outcome"]], controls, endogenous, instruments).fit(
        cov_type="unadjusted", debiased=True
    )

    def unexplained(columns: pd.DataFrame) -> np.ndarray:
        x, y = columns.to_numpy(), endogenous.to_numpy()
        residuals = y - x @ np.linalg.lstsq(x, y)[0]
        return residuals.T @ residuals

    everything = pd.concat([controls, instruments], axis=1)
    without, left = unexplained(controls), unexplained(everything)
    weakest = eigvalsh(without - left, left / (len(data) - everything.shape[1]))[0]
    sargan = {"statistic": fit.sargan.stat, "p": fit.sargan.pval}
    return {
        "coefficients": {
            name: {"estimate": fit.params[name], "se": fit.std_errors[name]} for name in endogenous
        },
        "iv": {
            "craggDonald": weakest / instruments.shape[1],
            "sargan": None if np.isnan(fit.sargan.stat) else sargan,
        },
    }


def answer(data: pd.DataFrame, case: dict) -> dict:
    if "query" in case:
        data = data.query(case["query"]).copy()
    if "iv" in case:
        return diagnostics(data, case["iv"])
    demeaner = pf.LsmrDemeaner(fixef_atol=1e-13, fixef_btol=1e-13, fixef_maxiter=100_000)
    formula = case["formula"].removesuffix(" - 1")
    bare = formula != case["formula"]
    fit = pf.feols(formula, data, vcov=case.get("vcov"), demeaner=demeaner, drop_intercept=bare)
    result = {**summary(fit), "observations": int(fit._N)}
    if not fit._is_iv:
        return result
    for name in ["r2", "adjustedR2", "withinR2"]:
        del result[name]
    first = {**summary(fit._model_1st_stage), "f": {"statistic": fit._f_stat_1st_stage}}
    return {**result, "iv": {"firstStages": [first]}}


request = json.load(sys.stdin)
tables = {
    name: with_derived(pd.read_csv(table) if isinstance(table, str) else pd.DataFrame(table))
    for name, table in request["tables"].items()
}
print(json.dumps([answer(tables[case["table"]], case) for case in request["cases"]]))
