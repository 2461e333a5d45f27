"""Answers with scikit-learn and vaderSentiment: {texts, lists} in, each text's tones out."""

import json
import sys

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer


class CountingAnalyzer(SentimentIntensityAnalyzer):
    def score_valence(self, sentiments: list[float], text: str) -> dict:
        signs = np.sign(sentiments).tolist()
        counts = {
            "positive": signs.count(1),
            "neutral": signs.count(0),
            "negative": signs.count(-1),
        }
        return {**super().score_valence(sentiments, text), "counts": counts, "valences": sentiments}


asked = json.load(sys.stdin.buffer)
vectorizer = CountVectorizer(token_pattern=r"[a-z]{3,}")
counts = vectorizer.fit_transform(asked["texts"])
weights = TfidfTransformer().fit_transform(counts)
words = counts.sum(axis=1).A1
categories = {}
for name, entries in asked["lists"].items():
    listed = np.isin(vectorizer.get_feature_names_out(), entries).astype(float)
    shares, tones = counts @ listed / words, weights @ listed / np.log(words)
    categories[name] = {
        "proportional": shares.tolist(),
        "tfidf": tones.tolist(),
        "correlation": np.corrcoef(shares, tones)[0, 1],
    }
vader = [*map(CountingAnalyzer().polarity_scores, asked["texts"])]
json.dump({"words": words.tolist(), "categories": categories, "vader": vader}, sys.stdout)
