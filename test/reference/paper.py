"""Some of the paper's regressions, with the joins, lags and samples made in pandas."""

import json
import sys
import warnings

import pandas as pd
import pyfixest as pf

warnings.filterwarnings("ignore", ".*singleton")
request = json.load(sys.stdin)
folder, out = request["folder"], request["out"]
firms = pd.read_csv(f"{folder}/firms.csv").rename(
    columns={"stkcd": "firm", "analyst coverage": "coverage"}
)
ratings = pd.read_csv(f"{folder}/ratings.csv")
ratings["year"] = ratings.date.str[:4].astype(int)
ratings["rating"] = ratings.rating.map({"Buy": 2, "Outperform": 1, "中性": 0, "Sell": -2})
ratings = ratings.groupby(["firm", "year"], as_index=False).rating.mean()
ratings["rating"] = (ratings.rating - ratings.rating.mean()) / ratings.rating.std()


def panel(unit: str) -> pd.DataFrame:
    crash, index = (pd.read_csv(f"{out}/data/{name}-{unit}.csv") for name in ("crash", "index"))
    rows = crash.merge(index.rename(columns={"index": "tone"}), how="outer")
    rows["ret"] *= 100
    rows["t"] = pd.PeriodIndex(rows.period.astype(str), freq=unit[0].upper()).asi8
    rows["year"] = rows.period.astype(str).str[:4].astype(int)
    rows = rows.merge(firms).merge(ratings)
    for group in ("industry", "province"):
        peers = rows.groupby([group, "t"]).tone
        rows[f"by_{group}"] = (peers.transform("sum") - rows.tone) / (peers.transform("count") - 1)
    keyed = rows.set_index(["firm", "t"])
    for lag in (1, 2, 3, 4):
        rows = rows.merge(
            keyed.add_suffix(str(lag)).reset_index().assign(t=lambda own, by=lag: own.t + by),
            how="left",
        )
    return rows[rows.st == 0]


years, quarters = panel("year"), panel("quarter")
usual = "ret1 + sigma1 + ncskew1 + Size1 + leverage1 + ROA1 | firm + t"
quarterly = "ret1 + sigma1 + ncskew1 + Size4 + leverage4 + ROA4 | firm + t"
known = years.dropna(subset=["ncskew", "tone1", "ncskew1", "coverage1"])
cases = [
    ("baseline", 3, f"tone1 + {usual}", years),
    ("positive-negative", 1, f"positive1 + negative1 + {usual}", years),
    ("same-year", 1, f"tone + {usual}", years),
    ("quarters", 3, f"tone1 + tone2 + tone3 + {quarterly}", quarters),
    ("instruments", 1, f"{usual} | tone1 ~ by_industry1 + by_province1", years),
    ("channel-2", 2, f"tone1 + {usual}", known[known.coverage1 <= known.coverage1.quantile(0.3)]),
    ("channel-2", 3, f"tone1 + {usual}", known[known.coverage1 >= known.coverage1.quantile(0.7)]),
    ("signs", 2, f"positive1 + {usual}", years),
    ("signs-same-year-equal", 3, f"equal_negative + {usual}", years),
    ("signs-same-quarter", 3, f"negative + {quarterly}", quarters),
    ("signs-quarter-2-equal", 2, f"equal_positive2 + {quarterly}", quarters),
    ("ratings", 1, f"tone1 * rating1 + {usual}", years),
]
answers = []
for name, place, right, rows in cases:
    fit = pf.feols(
        f"ncskew ~ {right}", rows, vcov={"CRV1": "firm"}, demeaner=pf.MapDemeaner(fixef_tol=1e-12)
    )
    answers.append([name, place, int(fit._N), sorted(fit.coef()), sorted(fit.se())])
json.dump(answers, sys.stdout)
