"""High rows less low rows, as an interaction in pyfixest, after winsorising in pandas."""

import json
import sys
import warnings

import pandas as pd
import pyfixest as pf

warnings.simplefilter("ignore")


def answer(rows: list[dict], vcov: dict, winsorize: float) -> list[float]:
    data = pd.DataFrame(rows)
    for name in ("y", "x", "w"):
        data[name] = data[name].clip(*data[name].quantile([winsorize, 1 - winsorize]))
    low, high = data["size"].quantile([0.3, 0.7])
    data["high"] = (data["size"] >= high).astype(int)
    data = data[(data["size"] <= low) | (data["size"] >= high)]
    fit = pf.feols(
        "y ~ x + w + rare + x:high + w:high + rare:high | firm^high + year^high",
        data,
        vcov=vcov,
        demeaner=pf.LsmrDemeaner(fixef_atol=1e-13, fixef_btol=1e-13),
    )
    return [column["x:high"] for column in (fit.coef(), fit.se(), fit.pvalue())]


json.dump([answer(**case) for case in json.load(sys.stdin)], sys.stdout)
