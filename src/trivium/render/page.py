"""One self-contained page that steps through a record.

Each panel is drawn once with all its steps on top of one another, and the script shows one step at a time.
"""

import dataclasses
import re

from markupsafe import Markup

from trivium.render.figures.canvas import Canvas, Features, Panel
from trivium.render.figures.records import scenes_of
from trivium.render.figures.style import finish, inline_svg, offscreen_axes
from trivium.render.html import templates
from trivium.render.sheet import Heading, Table
from trivium.render.sheets import sheet_of
from trivium.render.words import Words
from trivium.trace.record import Record

#: Of one table, and of all together. Each step adds to the size of the page and to the time that it takes to make.
MOST_STEPS = 200
MOST_STEPS_IN_ALL = 600


def to_page(record: Record, say: Words, features: Features) -> str:
    sheet, scenes = sheet_of(record, say), scenes_of(record, say)
    most = max(1, min(MOST_STEPS, MOST_STEPS_IN_ALL // max(1, len(scenes))))
    headings, heading = [], ""
    for block in sheet:
        heading = block.text if isinstance(block, Heading) else heading
        if isinstance(block, Table) and block.story:
            headings.append(heading)

    def drawing(panel: Panel, n_steps: int, name: str) -> Markup:
        (ax,) = offscreen_axes()
        panel(Canvas(ax, say, range(n_steps), features, animated=True))
        svg = inline_svg(finish(ax).figure, name)  # type: ignore[arg-type]
        return Markup(re.sub('<g id="(frame|since)-', r'<g data-\1="', svg))

    stages = []
    for at, ((table, panels), heading) in enumerate(zip(scenes, headings, strict=True)):
        shown = dataclasses.replace(table, rows=table.rows[:most], story=table.story[:most])
        drawings = [drawing(panel, len(shown.rows), f"{at}-{side}") for side, panel in enumerate(panels)]
        cut = say("page.cut", n=most, total=len(table.rows)) if len(table.rows) > most else ""
        stages.append({"heading": heading, "table": shown, "drawings": drawings, "cut": cut})
    title = headings[0] if headings else heading
    notes = [block for block in sheet if not (isinstance(block, Table) and 0 < len(block.story) <= most)]
    return templates().get_template("page.html").render(title=title, stages=stages, notes=notes, say=say)
