"""A sheet as LaTeX."""

import re
import unicodedata

from trivium.render.cells import Formula, is_numeric, show
from trivium.render.sheet import Block, Equation, Heading, Outline, Sheet, Table

#: A longer table may break across pages.
_ROWS_ON_A_PAGE = 40

# TeX's text fonts have no Greek, and its commands go by Unicode's names but for lambda.
_GREEK = {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΦΨΩ"}
_SYMBOLS = {
    **{letter: "\\" + (name if letter.islower() else name.title()) for letter, name in _GREEK.items()},
    **{"λ": r"\lambda", "Λ": r"\Lambda", "ŵ": r"\hat{w}", "≠": r"\ne", "→": r"\rightarrow"},
    **{"Σ": r"\sum", "Π": r"\prod", "∇": r"\nabla", "√": r"\surd", "∞": r"\infty", "‖": r"\|", "…": r"\ldots"},
    **{"×": r"\times", "÷": r"\div", "·": r"\cdot", "−": "-", "±": r"\pm", "←": r"\leftarrow", "∝": r"\propto"},
    **{"≤": r"\le", "≥": r"\ge", "≈": r"\approx", "<": "<", ">": ">", "|": "|"},
}
_LITERALS = {
    **{mark: "\\" + mark for mark in "#$%&_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*-"},  # they would be an option of \\, or join into a dash
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"`": r"\textasciigrave{}", '"': r"\textquotedbl{}"},
}
_SCRIPTS = "(?P<raised>[⁻⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾]+)|(?P<lowered>[₀-₉ᵢⱼ]+)"
_IN_TEXT = re.compile(rf"{_SCRIPTS}|(?P<minus>(?<![\w-])-(?=[\d ]))|(?<=\w)-(?=\w)(?P<hyphen>)|.")
_IN_MATH = re.compile(rf"{_SCRIPTS}|.")
_DECIMAL = r"\d+(?:\.\d+)?"


def to_latex(sheet: Sheet, *, document: bool = False) -> str:
    """A fragment needs the packages booktabs, graphicx and longtable, and ctex if it has Chinese in it."""
    body = "\n\n".join(map(_block, sheet))
    if not document:
        return body
    if max(body, default="") <= "ÿ":
        opening = [r"\documentclass{article}", r"\usepackage[T1]{fontenc}", r"\usepackage{lmodern}"]
    else:
        opening = ["% !TEX program = xelatex", r"\documentclass{ctexart}"]
    opening += [r"\usepackage[margin=2cm]{geometry}", r"\usepackage{booktabs,graphicx,longtable}"]
    opening += [r"\setlength{\parindent}{0pt}", r"\setlength{\parskip}{1.5ex}", r"\begin{document}"]
    return "\n".join([*opening, "", body, "", r"\end{document}"])


def _symbol(found: re.Match[str]) -> str | None:
    if found.lastgroup in ("raised", "lowered"):
        script = unicodedata.normalize("NFKC", found[0]).replace("−", "-")
        return f"{'^' if found.lastgroup == 'raised' else '_'}{{{script}}}"
    return "-" if found.lastgroup == "minus" else _SYMBOLS.get(found[0])


def _text(text: object) -> str:
    def translate(found: re.Match[str]) -> str:
        if symbol := _symbol(found):
            return f"${symbol}$"
        return "-" if found.lastgroup == "hyphen" else _LITERALS.get(found[0], found[0])

    return _IN_TEXT.sub(translate, show(text))


def _math(text: str) -> str:
    def translate(found: re.Match[str]) -> str:
        symbol = _symbol(found) or found[0]
        return symbol + " " if symbol[0] == "\\" else symbol

    text = re.sub(rf"√({_DECIMAL})", r"\\sqrt{\1}", text)
    text = re.sub(rf"({_DECIMAL})/({_DECIMAL})", r"\\frac{\1}{\2}", text)
    text = re.sub(r"(?<=\d)e(-?\d+)", r"×10^{\1}", text)
    return "$" + _IN_MATH.sub(lambda found: found[0] if found[0] == "\\" else translate(found), text) + "$"


def _cell(cell: object) -> str:
    numeric = all(map(is_numeric, cell)) if isinstance(cell, tuple) else is_numeric(cell)
    return _math(show(cell)) if numeric else _text(cell)


def _table(table: Table) -> str:
    columns = "".join("r" if numeric else "l" for numeric in table.right_aligned())
    has_fractions = any(isinstance(cell, Formula) and "/" in cell.text for row in table.rows for cell in row)
    head = [r"\toprule", " & ".join(map(_text, table.columns)) + r" \\", r"\midrule"]
    body = [" & ".join(map(_cell, row)) + (r" \\[1ex]" if has_fractions else r" \\") for row in table.rows]
    caption = [_text(table.caption) + r"\par\nopagebreak"] if table.caption else []
    if len(table.rows) > _ROWS_ON_A_PAGE:
        start, end = [rf"{{\small\begin{{longtable}}[l]{{{columns}}}", *head], r"\end{longtable}}"
    else:
        shrink_to_fit = r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        start, end = [shrink_to_fit, rf"\begin{{tabular}}{{{columns}}}", *head], r"\end{tabular}}"
    return "\n".join([*caption, *start, *body, r"\bottomrule", end])


def _outline(outline: Outline, depth: int) -> list[str]:
    below = [line for child in outline.children for line in _outline(child, depth + 1)]
    return [rf"\hspace*{{{2 * depth}em}}{_text(outline.text)}", *below]


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return rf"\subsection*{{{_text(text)}}}"
        case Equation(name, formula):
            return rf"\quad {_text(name)} {_math('= ' + formula.text)}"
        case Table():
            return _table(block)
        case Outline():
            return "\\\\\n".join(_outline(block, 0))
    return _text(block)
