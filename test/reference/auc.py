"""The macro-averaged AUC of each list of outcomes, by scikit-learn."""

import json
import sys

import numpy as np
from sklearn.metrics import roc_auc_score


def area(outcomes: list[dict]) -> float | None:
    truth = np.array([outcome["truth"] for outcome in outcomes])
    scores = np.array([outcome["probabilities"] for outcome in outcomes])
    labels = np.unique(truth)
    if len(labels) == scores.shape[1]:
        return roc_auc_score(truth, scores, multi_class="ovr")
    return roc_auc_score(truth[:, None] == labels, scores[:, labels]) if len(labels) > 1 else None


json.dump([area(outcomes) for outcomes in json.load(sys.stdin)], sys.stdout)
