"""The neighbours' vote, the distances behind it, and what the nearest neighbour's error implies."""

from collections.abc import Iterator

from trivium.render.cells import number, row_name, show
from trivium.render.sheet import Block, Heading, Table
from trivium.render.sheets.perceptron import row_names
from trivium.render.words import Words
from trivium.trace.lesson import Distances, ErrorBracket
from trivium.trace.vote import Vote

_MOST_DISTANCES = 50


def vote(record: Vote, say: Words) -> Iterator[Block]:
    yield Heading(say("vote.title"))
    metric = record.metric if record.p is None else f"L{number(record.p)}"
    voters = "vote.nearest" if record.radius is None else "vote.within"
    yield say.sentences(
        "" if record.query is None else say("vote.query", query=record.query),
        say(voters, n=len(record.neighbors), metric=metric, radius=record.radius),
    )
    reason = say(
        "vote.nearest_tie" if record.decided_by == "nearest" else f"vote.{record.decided_by}", label=record.prediction
    )
    ending = say.sentences(reason, say("common.prediction", label=record.prediction))

    has_points = record.query is not None
    rows, story = [], []
    for rank, voter in enumerate(record.neighbors, 1):
        name = row_name(voter.row)
        rows.append((rank, name, *[voter.point] * has_points, voter.distance, voter.label, voter.weight))
        story.append(
            say("vote.casts", rank=rank, row=name, distance=voter.distance, weight=voter.weight, label=voter.label)
        )
    if rows:
        point = [show(record.feature_names or say("common.point"))] * has_points
        columns = [
            *say.each("vote.rank", "common.row"),
            *point,
            *say.each("common.distance", "common.class", "vote.weight"),
        ]
        yield Table(columns, rows, story=[*story[:-1], say.sentences(story[-1], ending)])
    tally = list(zip(record.classes, record.tally, record.probabilities, strict=True))
    yield Table(say.each("common.class", "vote.votes", "vote.share"), tally)
    yield ending


def distances(record: Distances, say: Words) -> Iterator[Block]:
    yield Heading(say("vote.distances", query=record.query))
    every = range(len(record.points))
    rows = [
        (row_name(row), record.points[row], record.labels[row], *(column[row] for column in record.distances))
        for row in every[:_MOST_DISTANCES]
    ]
    columns = [*say.each("common.row", "common.point", "common.class"), *(f"p = {number(p)}" for p in record.ps)]
    yield Table(columns, rows)
    if len(rows) < len(every):
        yield say("common.first_rows", n=len(rows), total=len(every))
    if len(record.ps) > 1:
        nearest = [row_names(_least(column), say) for column in record.distances]
        yield Table(["", *columns[3:]], [(say("vote.nearest_row"), *nearest)])


def _least(distances: tuple[float, ...]) -> tuple[int, ...]:
    least = min(distances)
    return tuple(row for row, distance in enumerate(distances) if distance == least)


def error_bracket(record: ErrorBracket, say: Words) -> Iterator[Block]:
    yield Heading(say("vote.bracket"))
    bracket = say("vote.bracketed", error=record.error, n=record.n_classes, lower=record.lower, upper=record.upper)
    yield say.sentences(bracket, say("vote.large_sample"))
