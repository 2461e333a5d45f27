"""Answers with scikit-learn and vaderSentiment: a JSON request in, a JSON reply out.

tfidf   [{train, others, options}]: texts, and TfidfVectorizer's arguments
vader   texts
fits    [{train, scored, truth, models: [{name, cost, weights}]}]: compressed sparse rows
"""

import json
import sys
import time
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

Json = dict[str, Any]


def tfidf(case: Json) -> list[dict[str, float]]:
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), **case["options"]).fit(case["train"])
    terms = vectorizer.get_feature_names_out()
    rows = vectorizer.transform(case["train"] + case["others"])
    return [dict(zip(terms[row.indices], row.data, strict=True)) for row in rows]


def matrix(rows: Json) -> csr_matrix:
    shape = (len(rows["starts"]) - 1, rows["width"])
    parts = (np.array(rows["values"], float), rows["columns"], rows["starts"])
    return csr_matrix(parts, shape=shape).sorted_indices()


def fits(case: Json) -> list[Json]:
    train, scored = matrix(case["train"]), matrix(case["scored"])
    results = []
    for request in case["models"]:
        cost = request.get("cost")
        model = {
            "logistic regression": LogisticRegression(
                C=cost, max_iter=1000, tol=request.get("tolerance", 1e-4)
            ),
            "linear SVM": LinearSVC(C=cost, random_state=0),
            "random forest": RandomForestClassifier(random_state=request.get("seed", 0)),
        }[request["name"]]
        began = time.process_time()
        model.fit(train, case["truth"], sample_weight=request.get("weights"))
        score = model.decision_function if isinstance(model, LinearSVC) else model.predict_proba
        scores = score(scored)
        if scores.ndim == 1:
            scores = np.stack([-scores, scores], axis=1)
        results.append({"seconds": time.process_time() - began, "scores": scores.tolist()})
    return results


if __name__ == "__main__":
    answerers = {
        "tfidf": tfidf,
        "fits": fits,
        "vader": SentimentIntensityAnalyzer().polarity_scores,
    }
    asked = json.load(sys.stdin.buffer)
    json.dump({kind: [*map(answerers[kind], cases)] for kind, cases in asked.items()}, sys.stdout)
