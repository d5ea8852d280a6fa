"""What every record has in common: it shows itself."""

from collections.abc import Sequence
from typing import Any

lazy from matplotlib.axes import Axes

# The package's one import against the layers. Training never loads the renderers.
lazy from trivium.render import output


class Record:
    """Base of the frozen dataclasses that hold what an algorithm did.

    A record prints as tables and displays itself in a notebook. `lang` is "en" or "zh". Rows count from 0 in
    the record and its JSON, and from 1 in tables and drawings, as in the book.
    """

    def to_text(self, lang: str = "en") -> str:
        """Aligned tables for a terminal."""
        return output.write(self, "text", lang)

    def to_markdown(self, lang: str = "en") -> str:
        """Markdown with pipe tables."""
        return output.write(self, "markdown", lang)

    def to_latex(self, lang: str = "en", *, document: bool = False) -> str:
        """A whole `document`, or a fragment for one that loads booktabs, graphicx and longtable."""
        return output.write(self, "latex", lang, document=document)

    def to_json(self) -> str:
        """Every field, unrounded. Infinities and NaN are the strings "Infinity", "-Infinity" and "NaN"."""
        return output.to_json(self)

    def to_frame(self, library: str = "pandas", lang: str = "en") -> Any:
        """The table of steps, unrounded, as a data frame of "pandas", "polars" or "pyarrow"."""
        return output.frame(self, library, lang)

    def to_html(self, lang: str = "en", *, features: Sequence[int | str] | None = None) -> str:
        """A self-contained page that steps through the record. `features` is as in `plot`."""
        return output.page(self, lang, features)

    def plot(
        self,
        ax: Axes | Sequence[Axes] | None = None,
        *,
        step: int = -1,
        features: Sequence[int | str] | None = None,
        lang: str = "en",
    ) -> Axes:
        """Draw the record with Matplotlib, and return the first axes drawn on.

        Parameters
        ----------
        ax : Axes, or a pair of them
            Where to draw; by default, on a new figure. A kd-tree's second axes takes the tree.
        step : int
            The line of the table of steps to draw, counted from 0; by default the last.
        features : pair of names or positions
            The two features to draw; by default the first two.
        """
        return output.plot(self, ax, step, features, lang)

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return output.write(self, "html", "en")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.to_text())
