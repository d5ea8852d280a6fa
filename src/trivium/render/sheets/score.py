"""One perceptron prediction, product by product."""

from collections.abc import Iterator

from trivium.render.cells import feature_name, row_name
from trivium.render.sheet import Block, Heading, Table
from trivium.render.words import Words
from trivium.trace.perceptron import PerceptronScore


def shares(record: PerceptronScore, say: Words) -> list[tuple[str, list[float]]]:
    """What adds up to the scores: each term by name, with its product in every plane."""
    products = [{term.index: term.product for term in plane.terms} for plane in record.planes]
    terms = [(_name(record, index), [plane.get(index, 0.0) for plane in products]) for index in _values(record)]
    terms.append((say("score.intercept"), [plane.intercept for plane in record.planes]))
    if record.threshold:
        terms.append((say("score.threshold"), [-record.threshold] * len(record.planes)))
    return terms


def winning_plane(record: PerceptronScore) -> int:
    return record.classes.index(record.prediction) if len(record.planes) > 1 else 0


def score(record: PerceptronScore, say: Words) -> Iterator[Block]:
    yield Heading(say("score.title"))
    winner, values, terms = winning_plane(record), _values(record), shares(record, say)
    plane, by_feature = record.planes[winner], record.by == "feature"
    columns = say.each("common.feature", "common.value") if by_feature else [say("common.row"), "K(xᵢ, x)"]
    inputs: list[tuple[float | None, ...]] = [(value,) for value in values.values()]
    if len(record.planes) == 1:
        weights = {term.index: term.weight for term in plane.terms}
        inputs = [(value, weights[index]) for index, value in values.items()]
        columns.append(say("score.weight") if by_feature else "αᵢyᵢ")
        scored, verdict = [say("score.product")], "score.above" if plane.score > 0 else "score.not_above"
    else:
        scored, verdict = [f"Y = {each.positive}" for each in record.planes], "score.largest"

    blank = (None,) * (len(columns) - 1)
    inputs += [blank] * (len(terms) - len(inputs))
    rows = [(name, *given, *products) for (name, products), given in zip(terms, inputs, strict=True)]
    rows.append((say("score.total"), *blank, *(each.score for each in record.planes)))
    story = [
        say(
            "score.adds" if row[winner] >= 0 else "score.takes",
            name=name,
            product=abs(row[winner]),
            label=plane.positive,
        )
        for name, row in terms
    ]
    ending = say.sentences(say(verdict, score=plane.score), say("common.prediction", label=record.prediction))
    yield Table([*columns, *scored], rows, story=[*story, ending])
    yield ending


def _values(record: PerceptronScore) -> dict[int, float]:
    return dict(sorted({term.index: term.value for plane in record.planes for term in plane.terms}.items()))


def _name(record: PerceptronScore, index: int) -> str:
    return feature_name(record.feature_names, index) if record.by == "feature" else row_name(index)
