"""The index by firm and period in pandas, from scored mentions. JSON in, JSON out."""

import json
import sys

import pandas as pd

LABELS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%YM%m", "year": "%Y"}


def index_by(mentions: pd.DataFrame, frequency: str) -> list[dict]:
    signed = mentions.assign(good=mentions.score.clip(lower=0), bad=(-mentions.score).clip(lower=0))
    days = signed.groupby(["firm", "date"])
    daily = days["score"].agg(["mean", "size"]).join(days[["good", "bad"]].mean()).reset_index()

    def period(dates: pd.Series) -> pd.Series:
        if frequency == "quarter":
            return dates.dt.to_period("Q").astype(str).rename("period")
        return dates.dt.strftime(LABELS[frequency]).rename("period")

    by_day = [daily["firm"], period(daily["date"])]
    by_item = [mentions["firm"], period(mentions["date"])]
    weight = daily["size"] / daily["size"].groupby(by_day).transform("sum")
    table = pd.DataFrame(
        {
            "index": (weight * daily["mean"]).groupby(by_day).sum(),
            "equal": daily["mean"].groupby(by_day).mean(),
            "positive": mentions["score"].clip(lower=0).groupby(by_item).mean(),
            "negative": (-mentions["score"]).clip(lower=0).groupby(by_item).mean(),
            "count": mentions["score"].groupby(by_item).size(),
            "equal_positive": daily["good"].groupby(by_day).mean(),
            "equal_negative": daily["bad"].groupby(by_day).mean(),
        }
    )
    return table.reset_index().to_dict("records")


scored = pd.DataFrame(json.load(sys.stdin))
local = pd.to_datetime(scored["date"], utc=True).dt.tz_convert("Asia/Shanghai")
scored["date"] = local.dt.tz_localize(None).dt.normalize()
json.dump(
    {frequency: index_by(scored, frequency) for frequency in [*LABELS, "quarter"]}, sys.stdout
)
