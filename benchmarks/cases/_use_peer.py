"""The other commands, written with pandas and scikit-learn: COMMAND MODEL FILE OUT."""

import json
import sys

import joblib
import numpy as np
import pandas as pd

command, model, path, out = sys.argv[1:]
table = pd.read_csv(path)
if command == "neighbors":
    from sklearn.neighbors import NearestNeighbors

    distances, found = NearestNeighbors(n_neighbors=3).fit(table[["x0", "x2", "x3"]].to_numpy()).kneighbors()
    queries, points = table.iloc[np.arange(len(table)).repeat(3)], table.iloc[found.ravel()]
    sides = [queries.add_prefix("query_").reset_index(), points.add_prefix("neighbor_").reset_index()]
    pd.concat(sides, axis=1).assign(distance=distances.ravel()).to_csv(out, index=False)
elif command == "predict":
    table.assign(prediction=joblib.load(model).predict(table)).to_csv(out, index=False)
else:
    from sklearn.metrics import confusion_matrix

    confusion = confusion_matrix(table["label"], joblib.load(model).predict(table))
    print(json.dumps({"accuracy": confusion.trace() / confusion.sum()}))
