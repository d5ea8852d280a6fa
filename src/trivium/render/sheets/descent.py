"""The steps of gradient descent."""

from collections.abc import Iterator

from trivium.render.cells import Formula, lowered, raised, signed_sum
from trivium.render.sheet import Block, Equation, Heading, Table
from trivium.render.words import Words
from trivium.trace.descent import DescentTrace
from trivium.trace.lesson import Polynomial


def path(trace: DescentTrace, say: Words) -> Iterator[Block]:
    yield Heading(say("descent.title"))
    measure = say(f"descent.{trace.stop}")
    rule = say("descent.searched") if trace.eta is None else say("descent.fixed", eta=trace.eta)
    yield say.sentences(rule, say("descent.until", measure=measure, tol=trace.tol))

    before = bare(trace.start)
    rows: list[tuple[object, ...]] = [(0, None, None, before, trace.start_value, None)]
    story = [say("descent.start", point=before, value=trace.start_value)]
    for count, step in enumerate(trace.steps, 1):
        gradient, point = bare(step.gradient), bare(step.point)
        rows.append((count, gradient, step.eta, point, step.value, step.measure))
        story.append(say("descent.move", before=before, gradient=gradient, eta=step.eta, point=point, value=step.value))
        if count == trace.n_steps and trace.outcome == "converged":
            story[-1] = say.sentences(story[-1], say("descent.met", measure=measure, size=step.measure, tol=trace.tol))
        before = point
    columns = [
        say("common.step"),
        say("descent.gradient_before"),
        "η",
        "θ",
        "f(θ)",
        say(f"descent.{trace.stop}_column"),
    ]
    yield Table(columns, rows, story=story)

    if trace.capped:
        yield say("common.capped", n=len(trace.steps))
    result = say("descent.result", point=bare(trace.end), value=trace.end_value)
    yield say.sentences(say(f"descent.{trace.outcome}", n=trace.n_steps), result)


def polynomial(record: Polynomial, say: Words) -> Iterator[Block]:
    yield Heading(say("descent.function"))
    terms, names = [], variable_names(len(record.coefficients))
    for name, coefficients in zip(names, record.coefficients, strict=True):
        for power, coefficient in zip(reversed(range(len(coefficients))), coefficients, strict=True):
            terms.append((coefficient, name * (power > 0) + raised(power) * (power > 1)))
    yield Equation("f(θ)", Formula(signed_sum(terms)))


def variable_names(n: int) -> tuple[str, ...]:
    return ("θ",) if n == 1 else tuple("θ" + lowered(at + 1) for at in range(n))


def bare(vector: tuple[float, ...]) -> float | tuple[float, ...]:
    """A single variable needs no parentheses."""
    return vector[0] if len(vector) == 1 else vector
