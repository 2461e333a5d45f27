"""scikit-learn's k-means and LASSO, and transformers' sentence embeddings."""

import json
import sys

import numpy as np


def k_means(cases: list[dict]) -> list[float]:
    from sklearn.cluster import MiniBatchKMeans

    def inertia(values: list[float], width: int, k: int) -> float:
        return float(
            MiniBatchKMeans(k, n_init=10, random_state=0)
            .fit(np.reshape(values, (-1, width)))
            .inertia_
        )

    return [inertia(**case) for case in cases]


def lasso(cases: list[dict]) -> list[dict]:
    from sklearn.linear_model import LassoCV

    def fit(y: list[float], columns: list[list[float]], folds: list[list[int]]) -> dict:
        splits = [(np.setdiff1d(np.arange(len(y)), held), held) for held in folds]
        model = LassoCV(cv=splits, tol=1e-7, max_iter=1_000_000).fit(np.transpose(columns), y)
        return {
            "penalty": model.alpha_,
            "coefficients": model.coef_.tolist(),
            "errors": model.mse_path_.mean(1).tolist(),
        }

    return [fit(**case) for case in cases]


def embeddings(request: dict) -> list[float]:
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(request["encoder"])
    inputs = tokenizer(
        request["texts"], padding=True, truncation=True, max_length=256, return_tensors="pt"
    )
    with torch.no_grad():
        states = AutoModel.from_pretrained(request["encoder"])(**inputs).last_hidden_state
    mask = inputs["attention_mask"].unsqueeze(-1)
    return torch.nn.functional.normalize((states * mask).sum(1) / mask.sum(1)).flatten().tolist()


ANSWERS = {"kMeans": k_means, "lasso": lasso, "embeddings": embeddings}
print(json.dumps({name: ANSWERS[name](request) for name, request in json.load(sys.stdin).items()}))
