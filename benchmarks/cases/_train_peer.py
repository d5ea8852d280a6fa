"""The search of `trivium train`, written with pandas and scikit-learn: FILE TARGET_POSITION HEADER SEARCH_ROWS OUT.

It is the quick way to write it, not the usual one: each fold is searched once for all fifty values of k,
where a grid search would search it a hundred times.
"""

import json
import pickle
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler

SCALERS = {"standard": StandardScaler(), "range": MinMaxScaler((-1, 1)), "none": StandardScaler(with_std=False)}


def preparation(X, scale):
    numbers = X.select_dtypes("number").columns
    if scale == "bins":
        scaler, encoder = KBinsDiscretizer(20, encode="ordinal"), OrdinalEncoder(categories=levels)
    else:
        scaler, encoder = SCALERS[scale], OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((make_pipeline(SimpleImputer(), scaler), numbers), (encoder, words))


def estimator(model, *setting):
    if model == "bayes":
        return CategoricalNB(alpha=setting[0], min_categories=max(20, *map(len, levels)))
    if model == "perceptron":
        return SGDClassifier("perceptron", penalty=None, learning_rate="constant", eta0=1, average=True, n_jobs=-1)
    return KNeighborsClassifier(setting[2], p=setting[0], weights=setting[1], n_jobs=-1)


def fold_hits(X, y, train, test):
    for scale in ("bins", *SCALERS):
        prepare = preparation(X, scale)
        learning, asked = prepare.fit_transform(X.iloc[train]), prepare.transform(X.iloc[test])
        for model in [("bayes", alpha) for alpha in (1, 0.3, 0.1, 0.01)] if scale == "bins" else [("perceptron",)]:
            yield (scale, *model), (estimator(*model).fit(learning, y[train]).predict(asked) == y[test]).sum()
        for p in () if scale == "bins" else (2, 1):
            distances, found = estimator("knn", p, "uniform", 50).fit(learning, y[train]).kneighbors(asked)
            votes = np.eye(y.max() + 1)[y[train][found]]
            for weights, factor in (("uniform", 1), ("distance", 1 / np.maximum(distances, 1e-12)[..., None])):
                hits = ((votes * factor).cumsum(axis=1).argmax(axis=2) == y[test, None]).sum(axis=0)
                yield from (((scale, "knn", p, weights, k), count) for k, count in enumerate(hits, 1))


warnings.simplefilter("ignore")
path, target, header, search_rows, out = sys.argv[1:]
X = pd.read_csv(path, header=0 if header == "header" else None, skipinitialspace=True).rename(columns=str)
y = pd.factorize(X.pop(X.columns[int(target) - 1]))[0]
words = X.select_dtypes(exclude="number").columns
levels = [sorted(X[name].unique()) for name in words]
sample, _, labels, _ = train_test_split(X, y, train_size=int(search_rows), stratify=y, random_state=0)
totals = Counter()
for fold in StratifiedKFold(5, shuffle=True, random_state=0).split(sample, labels):
    totals.update(dict(fold_hits(sample, labels, *fold)))
[((best_scale, *best), best_hits)] = totals.most_common(1)
Path(out).write_bytes(pickle.dumps(make_pipeline(preparation(X, best_scale), estimator(*best)).fit(X, y)))
print(json.dumps({"model": best[0], "accuracy": best_hits / len(labels), "rows": len(labels)}))
