"""What the two neighbour classifiers share: labels, the count and its explanation."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from trivium._inputs.accuracy import Classifier
from trivium._inputs.arrays import Doubles
from trivium._inputs.features import check_row
from trivium._inputs.labels import Codes, check_target, encode_labels
from trivium._inputs.masks import unmasked
from trivium._inputs.parameters import MAPPING, NONE, Rule, check_parameter, fitting, one_of
from trivium._inputs.state import SavedState
from trivium._inputs.weights import check_sample_weight, class_weights
from trivium.neighbors import vote
from trivium.neighbors.index import Neighborhoods
from trivium.neighbors.metrics import LP
from trivium.neighbors.neighborhoods import distances_of
from trivium.neighbors.vote import Count
from trivium.neighbors.vote_kernels import NOBODY
from trivium.neighbors.voters import Voters
from trivium.trace.vote import Neighbor, Vote

_ONE_WEIGHTING = NONE | one_of("balanced") | MAPPING
CLASS_WEIGHT = _ONE_WEIGHTING | Rule(
    lambda value: isinstance(value, list) and all(map(_ONE_WEIGHTING.allows, value)), "a list of those"
)


class VotingClassifier(Classifier, Voters):
    """Keeps one array of classes and one of codes for each output."""

    class_weight: Any
    ties: str

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Index a copy of the training rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies each row's vote. Predictions pass over a row of zero weight as if it were not there.
        """
        X = self._checked(X, reset=True)
        table = np.asarray(unmasked(y))
        columns = list(table.T) if table.ndim == 2 and table.shape[1] > 1 else [y]
        self._set_labels([encode_labels(check_target(self, column, X.shape[0])) for column in columns])
        self._fit_voters(X, self._fitted_row_weights(check_sample_weight(sample_weight, X.shape[0])))
        return self

    def _set_labels(self, outputs: list[tuple[np.ndarray, Codes]]) -> None:
        self._classes = [classes for classes, _ in outputs]
        self._codes = [codes for _, codes in outputs]
        self.outputs_2d_ = len(outputs) > 1
        self.classes_: Any = self._classes if self.outputs_2d_ else self._classes[0]

    @property
    def _n_weightings(self) -> int:
        return len(self._classes)

    def _fitted_row_weights(self, sample_weight: Doubles | None) -> Doubles | None:
        if self.class_weight is None and sample_weight is None:
            return None
        n_outputs = len(self._classes)
        each = self.class_weight if isinstance(self.class_weight, list) else [self.class_weight] * n_outputs
        if len(each) != n_outputs or (n_outputs > 1 and isinstance(self.class_weight, Mapping)):
            raise ValueError(f"class_weight must be a list with one dict for each of the {n_outputs} outputs")
        outputs = zip(each, self._classes, self._codes, strict=True)
        weights = np.array(
            [class_weights(given, classes, codes, sample_weight)[codes] for given, classes, codes in outputs]
        )
        return weights if sample_weight is None else weights * sample_weight

    def predict(self, X: Any) -> np.ndarray:
        """The class with the largest tally, for each row and output. X=None leaves each training row out in turn."""
        labels = self._tables(X, self._labels, with_tallies=False)
        return np.column_stack(labels) if self.outputs_2d_ else labels[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of `classes_`; a list of such arrays for several outputs."""
        shares = self._tables(X, self._shares, with_tallies=True)
        return shares if self.outputs_2d_ else shares[0]

    def _tables(self, X: Any, convert: Callable[[int, Count, int], np.ndarray], with_tallies: bool) -> list[np.ndarray]:
        """For each output, what `convert` makes of the count of each block of queries."""
        queries, own = self._queries(X)
        outputs: list[list[np.ndarray]] = [[] for _ in self._classes]
        for voters in dict.fromkeys(self._voters):
            start = 0
            for found, weights in self._weighted_neighborhoods(voters, queries, own, ordered=self.ties == "nearest"):
                for output, blocks in enumerate(outputs):
                    if self._voters[output] is voters:
                        blocks.append(convert(output, self._count(found, weights, output, with_tallies), start))
                start += len(found.offsets) - 1
        return [blocks[0] if len(blocks) == 1 else np.concatenate(blocks) for blocks in outputs]

    def _count(self, found: Neighborhoods, weights: Doubles | None, output: int, with_tallies: bool) -> Count:
        if self.ties != "first":  # it may have been set since fitting
            check_parameter(type(self).__name__, "ties", self.ties, vote.TIES)
        if weights is not None and callable(self.weights) and (weights < 0).any():
            raise ValueError("The 'weights' function returned a negative weight, which cannot be a share of a vote")
        return vote.count(
            found.offsets,
            self._codes[output].take(found.indices),
            self._with_row_weights(weights, found, output),
            len(self._classes[output]),
            self.ties,
            with_tallies=with_tallies,
        )

    def _labels(self, output: int, count: Count, start: int = 0) -> np.ndarray:
        if count.decided:
            return self._classes[output].take(count.winners)
        label = self._label_without_votes(output, start + np.flatnonzero(count.winners == NOBODY))
        return np.append(self._classes[output], label).take(count.winners)  # NOBODY is the last

    def _shares(self, output: int, count: Count, start: int = 0) -> Doubles:
        """Divides the count's tallies in place."""
        shares, totals = count.tallies, count.tallies.sum(axis=1, keepdims=True)
        if not count.decided:
            unvoted = np.flatnonzero(count.winners == NOBODY)
            shares[unvoted] = self._classes[output] == self._label_without_votes(output, start + unvoted)
            totals[unvoted] = 1
        shares /= totals
        return shares

    @abstractmethod
    def _label_without_votes(self, output: int, queries: np.ndarray) -> Any:
        """The label of the queries that nobody voted on, or an error."""

    def explain(self, row: Any, *, output: int = 0) -> Vote:
        """Show the vote on one row: its neighbours, their source rows, distances and weights, and the tally.

        Parameters
        ----------
        row : array-like of shape (n_features,) or (1, n_features)
        output : int, default=0
            Which column of y to explain, if there were several.
        """
        query = check_row(self, row)
        if output not in range(len(self._classes)):
            raise ValueError(f"output must be in range({len(self._classes)}), got {output!r}")
        [(found, weights)] = self._weighted_neighborhoods(self._voters[output], query, None, ordered=True)
        count = self._count(found, weights, output, with_tallies=True)
        tally, votes = count.tallies[0].copy(), self._with_row_weights(weights, found, output)
        points, measure = self._search.points(), self._search.measure
        has_coordinates = measure.name != "precomputed" and not sparse.issparse(points) and not sparse.issparse(query)
        neighbors = zip(
            found.indices.tolist(),
            map(tuple, points[found.indices].tolist()) if has_coordinates else [None] * len(found.indices),
            distances_of(found).tolist(),
            self._classes[output][self._codes[output][found.indices]].tolist(),
            [1.0] * len(found.indices) if votes is None else votes.tolist(),
            strict=True,
        )
        names = getattr(self, "feature_names_in_", None)
        return Vote(
            query=tuple(query[0].tolist()) if has_coordinates else None,
            feature_names=None if names is None else tuple(names),
            metric=str(getattr(measure.name, "__name__", measure.name)),
            p=measure.kernel.p if measure.kernel and measure.kernel.kind == LP else None,
            radius=float(self.radius) if hasattr(self, "radius") else None,
            weighting="custom" if callable(self.weights) else "uniform" if weights is None else "distance",
            neighbors=tuple(Neighbor(*fields) for fields in neighbors),
            classes=tuple(self._classes[output].tolist()),
            tally=tuple(tally.tolist()),
            probabilities=tuple(self._shares(output, count)[0].tolist()),
            prediction=self._labels(output, count).tolist()[0],
            decided_by=self._decided_by(tally),
        )

    def _decided_by(self, tally: Doubles) -> Literal["majority", "first", "nearest", "outlier"]:
        if not tally.any():
            return "outlier"
        if np.count_nonzero(tally == tally.max()) == 1:
            return "majority"
        return "nearest" if self.ties == "nearest" else "first"

    def _state(self) -> dict[str, Any]:
        outputs = [{"classes": c, "codes": codes} for c, codes in zip(self._classes, self._codes, strict=True)]
        return super()._state() | {"outputs": outputs}

    def _restore(self, state: SavedState) -> None:
        groups = state.groups("outputs")
        state.require(groups, "outputs", "is empty")
        points, outputs = self._saved_points(state), []
        for group in groups:
            classes = group.array("classes", (None,))
            outputs.append((classes, group.indices("codes", points.shape[:1], below=len(classes)).astype(np.int32)))
        self._set_labels(outputs)
        self._restore_voters(state, points)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
