"""One naive Bayes prediction: unreduced fractions, their product, and Bayes' theorem."""

import decimal
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from trivium.render.cells import Formula, is_short, number, raised, show
from trivium.render.sheet import Block, Equation, Heading, Table
from trivium.render.words import Words
from trivium.trace.bayes import BayesExplanation, BayesTerm, Frequency

_MOST_FACTORS_WRITTEN = 12
#: Past these, a fraction tells a reader less than a decimal does.
_LARGEST_DENOMINATOR = 10**12
_LARGEST_POWER = 40


def term_name(term: BayesTerm, say: Words) -> str:
    if term.kind == "prior":
        return say("bayes.prior")
    if term.value is None:
        return term.feature
    if term.interval is not None:
        low, high = term.interval
        above, below = f"{number(low)} < " * (low > -math.inf), f" ≤ {number(high)}" * (high < math.inf)
        return above + term.feature + below
    return f"{term.feature} = {show(term.value)}"


def explanation(record: BayesExplanation, say: Words) -> Iterator[Block]:
    yield Heading(say("bayes.title"))
    yield say("bayes.complement_rule" if any(term.kind == "complement" for term in record.terms) else "bayes.rule")
    classes, labels = range(len(record.classes)), [f"Y = {show(label)}" for label in record.classes]
    used = [term for term in (record.prior, *record.terms) if not term.skipped]
    if normals := [(t.feature, *zip(t.means, t.variances, strict=True)) for t in used if t.means and t.variances]:
        yield Table([say("common.feature"), *labels], normals, say("bayes.normals"))
    exact = _exact_products(used, len(classes))
    if exact and sum(exact):
        joints, evidence = list(map(_fraction, exact)), _fraction(sum(exact, Fraction()))
        posteriors = [_fraction(product / sum(exact)) for product in exact]
    else:
        joints, evidence = list(map(_from_log, record.joint_log_probabilities)), _from_log(record.log_evidence)
        posteriors = [Formula(number(posterior), posterior) for posterior in record.posteriors]
    tied = exact and sum(exact) and exact.count(max(exact)) > 1
    ending = say.sentences(say("bayes.tied") if tied else "", say("common.prediction", label=record.prediction))
    yield _table(record, labels, joints, posteriors, ending, say)
    yield from (say(f"bayes.{term.skipped}", term=term_name(term, say)) for term in record.terms if term.skipped)

    yield say("bayes.products")
    for at in classes:
        factors = " × ".join(_factor(term, at).text for term in used)
        yield Equation(
            f"P({labels[at]}, x)", _worked(factors if 1 < len(used) <= _MOST_FACTORS_WRITTEN else "", joints[at])
        )
    if record.log_evidence == -math.inf:
        yield say("bayes.impossible")
    else:
        yield say("bayes.theorem")
        terms = " + ".join(joint.text for joint in joints)
        yield Equation("P(x)", _worked(terms if 1 < len(joints) <= _MOST_FACTORS_WRITTEN else "", evidence))
        for at in classes:
            yield Equation(f"P({labels[at]} | x)", _worked(f"{joints[at].text} ÷ {evidence.text}", posteriors[at]))
    yield ending


def _table(
    record: BayesExplanation,
    labels: list[str],
    joints: list[Formula],
    posteriors: list[Formula],
    ending: str,
    say: Words,
) -> Table:
    def told(key: str, cells: Sequence[Formula], name: str = "") -> str:
        pairs = zip(cells, record.classes, strict=True)
        return say(key, term=name, factors=say.listing(say("bayes.for_class", factor=f, label=c) for f, c in pairs))

    rows: list[tuple[object, ...]] = []
    story = []
    for term in (record.prior, *record.terms):
        name = term_name(term, say)
        if term.skipped:
            rows.append((name, *[None] * len(labels)))
            story.append(say(f"bayes.{term.skipped}", term=name))
        else:
            factors = [_factor(term, at) for at in range(len(labels))]
            kind = {"prior": "prior", "gaussian": "density", "complement": "complement"}.get(term.kind, "term")
            rows.append((name, *factors))
            story.append(told(f"bayes.{kind}_told", factors, name))
    rows += [(say("bayes.joint"), *joints), (say("bayes.posterior"), *posteriors)]
    divided = told("bayes.posterior_told", posteriors) if record.log_evidence > -math.inf else say("bayes.impossible")
    story += [told("bayes.joint_told", joints), say.sentences(divided, ending)]
    return Table([say("bayes.factor"), *labels], rows, _smoothing(record, say), story)


def _smoothing(record: BayesExplanation, say: Words) -> str:
    amounts = {each.smoothing for term in record.terms for each in term.frequencies or ()}
    if len(amounts) != 1:
        return ""
    if amounts != {each.smoothing for each in record.prior.frequencies or ()}:
        return say("bayes.features_smoothed", smoothing=max(amounts))
    return say("bayes.smoothed" if any(amounts) else "bayes.unsmoothed", smoothing=max(amounts))


def _frequency(term: BayesTerm, at: int) -> Frequency | None:
    """The counts behind a factor, if they can be written out exactly."""
    if term.frequencies is None or term.power != round(term.power):
        return None
    frequency = term.frequencies[at]
    top, bottom = frequency.numerator, frequency.denominator
    defined = bottom > 0 and (top > 0 or term.power > 0)
    return (
        frequency
        if defined and is_short(top) and is_short(bottom) and "e" not in number(top) + number(bottom)
        else None
    )


def _factor(term: BayesTerm, at: int) -> Formula:
    approximate, frequency = _from_log(term.log_factors[at]), _frequency(term, at)
    if frequency is None:
        return approximate
    ratio = f"{number(frequency.numerator)}/{number(frequency.denominator)}"
    return Formula(ratio if term.power == 1 else f"({ratio}){raised(round(term.power))}", approximate.value)


def _exact_products(terms: list[BayesTerm], n_classes: int) -> list[Fraction] | None:
    products = [Fraction(1)] * n_classes
    if sum(abs(term.power) for term in terms) > _LARGEST_POWER:
        return None
    for term in terms:
        for at in range(n_classes):
            if (frequency := _frequency(term, at)) is None:
                return None
            ratio = Fraction(number(frequency.numerator)) / Fraction(number(frequency.denominator))
            products[at] *= ratio ** round(term.power)
    return products if math.lcm(*(product.denominator for product in products)) <= _LARGEST_DENOMINATOR else None


def _fraction(value: Fraction) -> Formula:
    return Formula(str(value), float(value))


def _from_log(log: float) -> Formula:
    """Through decimals, since a long product is too small for a float."""
    if abs(log) < 700 or not math.isfinite(log):
        return Formula(number(math.exp(log)), math.exp(log))
    power = decimal.Context(prec=4, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])
    value = power.normalize(power.exp(decimal.Decimal(log)))
    return Formula(f"{value:g}".replace("+", "") if value.is_finite() else number(math.inf), float(value))


def _worked(working: str, result: Formula) -> Formula:
    """working = result, and a fraction's decimal value."""
    text = f"{working} = {result.text}" if working else result.text
    if "/" in result.text and result.value is not None:
        text += f" {'=' if is_short(result.value) else '≈'} {number(result.value)}"
    return Formula(text)
