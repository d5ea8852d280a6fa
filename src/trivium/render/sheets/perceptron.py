"""The perceptron's table of updates, in each form, and Novikoff's bound."""

from collections.abc import Iterator

from trivium.render.cells import Formula, feature_name, is_short, number, row_name, show, signed_sum
from trivium.render.sheet import Block, Equation, Heading, Table
from trivium.render.words import Words
from trivium.trace.lesson import Convergence
from trivium.trace.perceptron import PerceptronTrace, Run, Vector

_MOST_DATA_ROWS = 30
_WIDEST_GRAM = 12
_MOST_ROWS_NAMED = 8
_LONGEST_EQUATION = 3


def training(trace: PerceptronTrace, say: Words) -> Iterator[Block]:
    yield Heading(say(f"perceptron.{trace.form}"))
    rule = [say(f"perceptron.{trace.form}_rule", eta=trace.eta, threshold=trace.threshold)]
    if trace.form == "batch" and trace.threshold is not None:
        rule.append(say("perceptron.batch_threshold", threshold=trace.threshold))
    if len(trace.runs) == 1 and trace.runs[0].positive != 1:
        rule.append(say("perceptron.positive", label=trace.runs[0].positive))
    yield say.sentences(*rule)
    if trace.points is not None and trace.n_rows <= _MOST_DATA_ROWS and trace.form != "threshold":
        data = list(zip(map(row_name, trace.rows), trace.points, trace.labels, strict=True))
        yield Table(
            [say("common.row"), show(trace.feature_names or "x"), say("common.class")], data, say("common.data")
        )
    if trace.gram is not None:
        yield _gram(trace, trace.gram, say)
    for run in trace.runs:
        caption = say("perceptron.against_rest", label=run.positive) if len(trace.runs) > 1 else ""
        if trace.form == "threshold":
            yield _visits(trace, run, caption, say)
            yield _epochs(run, say)
        else:
            yield _updates(trace, run, caption, say)
        if run.capped:
            yield say("common.capped", n=len(run.steps))
        yield from _result(trace, run, say)


def signs(trace: PerceptronTrace, run: Run) -> dict[int, int]:
    """y for each of the trace's rows."""
    return {row: 1 if label == run.positive else -1 for row, label in zip(trace.rows, trace.labels, strict=True)}


def row_names(rows: tuple[int, ...], say: Words) -> str:
    return say.listing([*map(row_name, rows[:_MOST_ROWS_NAMED]), *["…"] * (len(rows) > _MOST_ROWS_NAMED)])


def plane_formula(weights: Vector, intercept: float) -> str:
    return signed_sum([*((weight, feature_name(None, at)) for at, weight in enumerate(weights)), (intercept, "")])


def _state(symbol: str, weights: Vector, intercept: float) -> str:
    return f"{symbol} = {show(weights)}, b = {number(intercept)}"


def _gram(trace: PerceptronTrace, gram: tuple[Vector, ...], say: Words) -> Block:
    names = list(map(row_name, trace.rows))
    if len(names) > _WIDEST_GRAM:
        return say("perceptron.large_gram", n=len(names))
    rows = [(name, *products) for name, products in zip(names, gram, strict=True)]
    return Table(["", *names], rows, say("perceptron.gram", kernel=trace.kernel))


def _updates(trace: PerceptronTrace, run: Run, caption: str, say: Words) -> Table:
    y, symbol = signs(trace, run), "α" if trace.form == "dual" else "w"
    columns = say.each("perceptron.update", "perceptron.epoch", "perceptron.misclassified")
    columns += [say("perceptron.loss") if trace.form == "batch" else "y(w·x + b)", symbol, "b"]
    rows: list[list[object]] = [[0, None, None, None, run.start_weights, run.start_intercept]]
    story = [say("perceptron.start", state=_state(symbol, run.start_weights, run.start_intercept))]
    for count, step in enumerate(run.steps, 1):
        names, state = row_names(step.rows, say), _state(symbol, step.weights, step.intercept)
        margin = sum(
            y[row] * (score - (trace.threshold or 0)) for row, score in zip(step.rows, step.scores, strict=True)
        )
        if trace.form == "batch":
            rows.append([count, step.epoch, names, -margin, step.weights, step.intercept])
            story.append(say("perceptron.mistakes", n=len(step.rows), rows=names, state=state))
        else:
            rows.append([count, step.epoch, names, margin, step.weights, step.intercept])
            sign = y[step.rows[0]]
            cause = say("perceptron.mistake", row=names, y=f"{sign:+}", score=step.scores[0], margin=margin)
            cure = "raise_alpha" if trace.form == "dual" else "add" if sign > 0 else "subtract"
            story.append(say.sentences(cause, say(f"perceptron.{cure}", state=state)))
    if trace.form != "dual" and len(run.start_weights) <= _LONGEST_EQUATION:
        columns.append("w·x + b")
        planes = [(run.start_weights, run.start_intercept), *((step.weights, step.intercept) for step in run.steps)]
        for row, plane in zip(rows, planes, strict=True):
            row.append(Formula(plane_formula(*plane)))
    return Table(columns, rows, caption, story)


def _visits(trace: PerceptronTrace, run: Run, caption: str, say: Words) -> Table:
    """The threshold form has a line for every row visited, and writes the intercept first among the weights."""
    y, points = signs(trace, run), dict(zip(trace.rows, trace.points or (), strict=True))
    before = (run.start_intercept, *run.start_weights)
    rows, story = [], []
    for count, step in enumerate(run.steps, 1):
        (row,), (total,) = step.rows, step.scores
        target = int(y[row] > 0)
        output = 1 - target if step.updated else target
        inputs, after = (1.0, *points[row]), (step.intercept, *step.weights)
        rows.append((count, step.epoch, inputs, target, before, total, output, target - output, after))
        seen = say(
            "perceptron.fires" if output else "perceptron.rests", inputs=inputs, sum=total, threshold=trace.threshold
        )
        done = say("perceptron.wrong" if step.updated else "perceptron.right", target=target, weights=after)
        story.append(say.sentences(seen, done))
        before = after
    headings = ("epoch", "inputs", "target", "before", "sum", "output", "error", "after")
    return Table(say.each("common.step", *(f"perceptron.{name}" for name in headings)), rows, caption, story)


def _epochs(run: Run, say: Words) -> Table:
    ends = {step.epoch: (step.intercept, *step.weights) for step in run.steps}
    whole = list(ends.items())[: -1 if run.capped else None]
    return Table(say.each("perceptron.epoch", "perceptron.after"), whole, say("perceptron.by_epoch"))


def _result(trace: PerceptronTrace, run: Run, say: Words) -> Iterator[Block]:
    ending = say(f"perceptron.{run.stop_reason}", n=run.n_updates, epochs=run.n_epochs)
    if trace.form == "dual" and run.kept == "last" and run.steps and not run.capped:
        alphas = run.steps[-1].weights
        yield say.sentences(ending, say("perceptron.last", state=_state("α", alphas, run.intercept)))
        if run.coef is not None and trace.points is not None:
            terms = zip(alphas, signs(trace, run).values(), trace.points, strict=True)
            scaled = [(sign, show(tuple(alpha * x for x in point))) for alpha, sign, point in terms if alpha]
            working = f"{signed_sum(scaled)} = " if len(scaled) <= _MOST_ROWS_NAMED else ""
            yield Equation("w = Σ αᵢyᵢxᵢ", Formula(working + show(run.coef)))
    elif run.coef is None:
        yield ending
    elif trace.form == "threshold":
        yield say.sentences(ending, say(f"perceptron.{run.kept}", state=f"w = {show((run.intercept, *run.coef))}"))
    else:
        yield say.sentences(ending, say(f"perceptron.{run.kept}", state=_state("w", run.coef, run.intercept)))


def convergence(check: Convergence, say: Words) -> Iterator[Block]:
    yield Heading(say("bound.title"))
    if check.positive is not None:
        yield say("perceptron.against_rest", label=check.positive)
    if not check.separable:
        yield say("bound.inseparable")
        return
    # A solver found these, so its last digits are dropped before they are judged short or not.
    squares = check.radius * check.radius, 1 / check.margin / check.margin
    radius, inverse_margin, bound = map(_settled, (*squares, check.bound))
    plane = tuple(_settled(round(x, 10)) for x in check.plane or ())
    yield say.sentences(say("bound.intro"), say("bound.plane", plane=plane))
    yield Equation("R", _root("", radius, check.radius))
    yield Equation("γ", _root("1 / ", inverse_margin, check.margin))
    yield Equation("(R/γ)²", Formula(number(bound)))
    yield say("bound.applies" if check.applies else "bound.differs", n=check.n_updates, bound=bound)


def _settled(value: float) -> float:
    return short if abs((short := float(f"{value:.5g}")) - value) <= 1e-8 * abs(value) else value


def _root(prefix: str, square: float, value: float) -> Formula:
    if is_short(square, 6) and not is_short(_settled(value)):
        return Formula(f"{prefix}√{number(square)} ≈ {number(value)}")
    return Formula(number(_settled(value)))
