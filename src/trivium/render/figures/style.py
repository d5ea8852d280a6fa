"""What all figures share: colours, fonts, literal labels, and the way into a file or a page."""

import contextlib
import functools
import io
import re
import threading
import warnings
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from rich.cells import cell_len, set_cell_size
lazy from matplotlib import pyplot

from trivium.render.cells import show

#: Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
BLUE, RED, GREEN, _, ORANGE = PALETTE[:5]
INK, GREY, FAINT = "#1F2328", "#7A828B", "#D5D9DE"

PANEL_INCHES = (5.2, 4.4)

_SAVING = threading.Lock()  # Matplotlib takes its SVG options only from settings that all threads share
_MARKERS = "os^DvP<X>"
_LONGEST_LABEL = 30
_CJK = re.compile(r"[\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef]")
_CJK_FAMILIES = (
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "PingFang SC", "Hiragino Sans GB", "Microsoft YaHei"),
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "SimHei", "Heiti TC", "Arial Unicode MS"),
    "Droid Sans Fallback",
)


def class_style(index: int) -> dict[str, Any]:
    """A class has a shape as well as a colour, so that it survives a grey print."""
    return {"color": PALETTE[index % len(PALETTE)], "marker": _MARKERS[index % len(_MARKERS)]}


def literal(text: object) -> str:
    """Text that Matplotlib will not read as mathematics."""
    return show(text).replace("$", r"\$")


def label(text: object) -> str:
    """A user's name for something: literal, and short enough to leave room for the drawing."""
    whole = show(text)
    return literal(whole if cell_len(whole) <= _LONGEST_LABEL else set_cell_size(whole, _LONGEST_LABEL - 1) + "…")


def new_axes(count: int = 1) -> list[Axes]:
    """Side by side on a new figure of pyplot's, which a notebook or `plt.show()` then displays."""
    return _side_by_side(pyplot.figure(), count)


def offscreen_axes(count: int = 1) -> list[Axes]:
    """The same, on a figure that needs no screen and no closing."""
    return _side_by_side(Figure(), count)


def _side_by_side(figure: Figure, count: int) -> list[Axes]:
    figure.set_size_inches(PANEL_INCHES[0] * count, PANEL_INCHES[1])
    figure.set_layout_engine("compressed", w_pad=0.12, h_pad=0.12)
    return [figure.add_subplot(1, count, at + 1) for at in range(count)]


def finish(ax: Axes) -> Axes:
    """Quieten the frame, and give Chinese, Japanese and Korean text a font that has it."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(GREY)
    ax.tick_params(color=GREY)
    for text in ax.findobj(Text):
        if _CJK.search(text.get_text()) and (family := _cjk_family()):
            text.set_fontfamily([*text.get_fontfamily(), family])
    return ax


@functools.cache
def _cjk_family() -> str | None:
    fonts = font_manager.fontManager
    if not set(_CJK_FAMILIES) & set(fonts.get_font_names()):
        # Matplotlib's list is a cache, which misses a font installed since.
        for path in set(font_manager.findSystemFonts()) - {font.fname for font in fonts.ttflist}:
            with contextlib.suppress(OSError, RuntimeError):
                fonts.addfont(path)
    installed = set(fonts.get_font_names())
    return next((family for family in _CJK_FAMILIES if family in installed), None)


def inline_svg(figure: Figure, name: str) -> str:
    """An <svg> element that takes the width it is given. `name` must differ between the figures of one page."""
    file = io.StringIO()
    with _SAVING, matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's browser sets the text in its own fonts
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = re.sub(r'(?s)^.*?<svg [^>]*?(viewBox="[^"]*")[^>]*>', r'<svg role="img" \1>', file.getvalue(), count=1)
    svg = re.sub(r'<g id="[\w.]+_\d+"', "<g", svg)  # Matplotlib numbers its groups from 1 in every figure
    return re.sub(r">\s*\n\s*<", "><", svg)
