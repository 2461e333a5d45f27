"""A backtest in pandas, on prices with no gaps, for comparison with `study backtest`."""

import json
import sys
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import statsmodels.api as sm


def convictions(live: pd.DataFrame, case: dict) -> pd.DataFrame:
    if case["signal"] != "rank":
        return live.where(live.abs() > case["threshold"])
    side = np.floor(live.count(axis=1) * case["fraction"]).clip(lower=1)
    top = live.rank(axis=1, ascending=False).le(side, axis=0)
    bottom = live.rank(axis=1).le(side, axis=0)
    return top.astype(float) - bottom.astype(float)


def trades_of(weights: pd.DataFrame, prices: pd.DataFrame, rate: float) -> Iterator[tuple]:
    for firm in weights:
        side = np.sign(weights[firm])
        turns = side.index[side != side.shift(fill_value=0)]
        for first, last in pairwise(turns):
            growth = prices[firm][last] / prices[firm][first]
            if side[first]:
                yield first, last, side[first] * (growth - 1) - rate * (1 + growth)


def returns_of(days: pd.Series) -> dict:
    equity = (1 + days).cumprod()
    # The delta method on the first two moments, whose covariance is Newey and West's.
    moments = np.column_stack([days, days**2])
    first, second = moments.mean(axis=0)
    gradient = np.array([second, -first / 2]) / (second - first**2) ** 1.5
    lags = int(4 * (len(days) / 100) ** (2 / 9))
    fit = sm.OLS(moments @ gradient, np.ones(len(days))).fit(
        cov_type="HAC", cov_kwds={"maxlags": lags, "use_correction": False}
    )
    return {
        "totalReturn": equity.iloc[-1] - 1,
        "annualReturn": equity.iloc[-1] ** (252 / len(days)) - 1,
        "sharpe": days.mean() / days.std() * np.sqrt(252),
        "sharpeSe": fit.bse[0] * np.sqrt(252),
        "maxDrawdown": (1 - equity / equity.cummax().clip(lower=1)).max(),
    }


def backtest(prices: pd.DataFrame, scores: pd.DataFrame, case: dict) -> dict:
    returns = prices.pct_change()
    rate, hold = case["cost"] + case["slippage"], case["hold"]
    traded = prices.index[prices.index.searchsorted(scores.date, side="right")]
    values = (
        scores.assign(date=traded)
        .groupby(["date", "firm"])
        .score.mean()
        .unstack()
        .reindex(prices.index)
    )
    if case["signal"] == "zscore":
        for firm in values:
            own = values[firm].dropna()
            values[firm] = (own - own.rolling(case["window"]).mean()) / own.rolling(
                case["window"]
            ).std()
    live = values.ffill(limit=hold - 1) if hold > 1 else values
    sizes = convictions(live, case).fillna(0)
    if case["sizing"] != "score":
        sizes = np.sign(sizes)
    if case["sizing"] == "volatility":
        sizes = (sizes / returns.rolling(20).std().shift()).fillna(0)
    weights = sizes.div(sizes.abs().sum(axis=1), axis=0).fillna(0)
    weights = weights.clip(-case["maxPosition"], case["maxPosition"])

    held, returns = weights.shift(fill_value=0), returns.fillna(0)
    gross = 1 + (held * returns).sum(axis=1)
    turnover = (weights - (held * (1 + returns)).div(gross, axis=0)).abs().sum(axis=1)
    active = prices.index[live.notna().any(axis=1) | (held != 0).any(axis=1)]
    net = (gross * (1 - rate * turnover) - 1)[active[0] : active[-1]]
    benchmark = returns.mean(axis=1).where(returns.index > active[0], 0)

    trades = pd.DataFrame(trades_of(weights, prices, rate), columns=["first", "last", "profit"])
    pairs = pd.DataFrame(
        {"value": values.stack(), "outcome": (prices.shift(-hold) / prices - 1).stack()}
    )
    pairs = pairs.dropna().rename_axis(["first", "firm"]).reset_index()
    pairs["last"] = prices.index[prices.index.get_indexer(pairs["first"]) + hold]

    def performance(start: str, end: str) -> dict:
        days = net[(net.index >= start) & (net.index < end)]
        closed, known = (
            table[(table["first"] >= start) & (table["last"] < end)] for table in (trades, pairs)
        )
        daily = [
            day.value.rank().corr(day.outcome.rank())
            for _, day in known.groupby("first")
            if len(day) >= 5
        ]
        return {
            "from": str(days.index[0].date()),
            "to": str(days.index[-1].date()),
            "days": len(days),
            **returns_of(days),
            "beforeCosts": returns_of(gross[days.index] - 1),
            "benchmark": returns_of(benchmark[days.index]),
            "hitRate": (closed.profit > 0).mean(),
            "trades": len(closed),
            "informationCoefficient": known.value.rank().corr(known.outcome.rank()),
            "crossSectionalIc": np.mean(daily),
            "turnover": turnover[days.index].mean(),
        }

    return {
        "all": performance("1900", "2200"),
        "inSample": performance("1900", case["outOfSample"]),
        "outOfSample": performance(case["outOfSample"], "2200"),
    }


request = json.load(sys.stdin)
prices, scores = (
    pd.DataFrame(request[name]).astype({"date": "datetime64[ns]"}) for name in ("prices", "scores")
)
wide = prices.pivot(index="date", columns="firm", values="adjclose")
json.dump([backtest(wide, scores, case) for case in request["cases"]], sys.stdout)
