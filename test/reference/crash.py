"""Crash risk in pandas, from a long table of prices and an index, to check `study crash`."""

import json
import sys

import numpy as np
import pandas as pd


def step_returns(prices: pd.Series, calendar: pd.DatetimeIndex, weekly: bool) -> pd.Series:
    """Returns by trading week or day, indexed by its last trading day."""
    place = pd.Series(np.arange(len(calendar), dtype=float), calendar)
    table = pd.DataFrame({"price": prices.reindex(calendar)})
    table["place"] = place.where(table.price.notna())
    table["end"] = calendar
    if weekly:
        table = table.groupby(calendar.to_period("W")).last().set_index("end")
    returns = table.price / table.price.shift() - 1
    return returns.where(table.place.diff() <= (7 if weekly else 1))


def measures(sample: pd.DataFrame) -> dict:
    design = np.column_stack([np.ones(len(sample)), sample.drop(columns="own")])
    fitted = design @ np.linalg.lstsq(design, sample.own, rcond=None)[0]
    w = np.log(1 + sample.own - fitted)
    n = len(w)
    down, up = w[w < w.mean()], w[w > w.mean()]
    return {
        "crash": int(((w - w.mean()) / w.std()).min() <= -3.09),
        "ncskew": -n * (n - 1) ** 1.5 * (w**3).sum() / ((n - 1) * (n - 2) * (w**2).sum() ** 1.5),
        "duvol": np.log((len(up) - 1) * (down**2).sum() / ((len(down) - 1) * (up**2).sum())),
        "ret": w.mean(),
        "sigma": w.std(),
    }


def kv_index(days: pd.DataFrame) -> float | None:
    moved = days[days.change.abs() > 1e-6]
    if len(moved) < 15:
        return None
    return np.polyfit(moved.volume / days.volume.mean() - 1, np.log(moved.change.abs()), 1)[0]


def crash_risk(prices: pd.DataFrame, market: pd.Series, period: str) -> list[dict]:
    weekly, frequency = period == "year", period[0].upper()
    counts = prices.groupby("date").size()
    calendar = market.index.union(counts.index[counts > prices.firm.nunique() / 2])
    index = step_returns(market, calendar, weekly)
    shifted = pd.DataFrame({shift: index.shift(shift) for shift in range(-2, 3)})
    rows = []
    for firm, own in prices.set_index("date").groupby("firm"):
        days = pd.DataFrame(
            {"change": step_returns(own.adjclose, calendar, False), "volume": own.volume}
        )
        usable = shifted.assign(own=step_returns(own.adjclose, calendar, weekly)).dropna()
        samples = usable.groupby(usable.index.to_period(frequency))
        measured = {
            when: (measures(sample), len(sample)) for when, sample in samples if len(sample) >= 15
        }
        for when, (values, count) in measured.items():
            before, _ = measured.get(when - 1, ({}, 0))
            lags = {f"{name}_lag": before.get(name) for name in ("crash", "ncskew", "duvol")}
            kv = kv_index(days[days.index.to_period(frequency) == when])
            size = {"weeks" if weekly else "days": count}
            rows.append({"firm": firm, "period": str(when), **values, **lags, "kv": kv, **size})
    return rows


request = json.load(sys.stdin)
prices = pd.read_csv(
    request["prices"], dtype={"firm": str}, keep_default_na=False, parse_dates=["date"]
).sort_values("date")
market = pd.read_csv(request["market"], parse_dates=["date"], index_col="date").adjclose
json.dump(
    {period: crash_risk(prices, market, period) for period in ("year", "quarter")}, sys.stdout
)
