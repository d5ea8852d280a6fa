import io
import math

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

from trivium import CategoricalNB, KNeighborsClassifier, steps
from trivium.render.figures import plot_accuracy_by_k, plot_decision_regions, plot_evidence, plot_unit_balls
from trivium.render.figures.style import INK, _cjk_family, inline_svg, offscreen_axes


@pytest.fixture
def ax():
    return offscreen_axes()[0]


def ringed(ax):
    return next(line for line in ax.lines if line.get_fillstyle() == "none").get_xydata().tolist()


def test_every_record_draws_its_first_and_last_step(records):
    for name, record in records.items():
        for step in (0, -1):
            axes = Figure(dpi=20).subplots(1, 2)  # without a layout, which takes most of the time
            assert record.plot(axes, step=step) is axes[0]
            assert axes[0].has_data(), name
        FigureCanvasAgg(axes[0].figure).draw()


def test_without_axes_the_figure_is_pyplots(records):
    figure = records["kdtree"].plot().figure
    assert (figure, len(figure.axes)) == (pyplot.gcf(), 2)
    pyplot.close(figure)


@pytest.mark.parametrize("form", ["perceptron", "dual"])
@pytest.mark.parametrize(("step", "row", "total"), [(1, [3, 3], -1 / 3), (7, [1, 1], 3)])
def test_the_line_and_the_row_that_moved_it(records, ax, form, step, row, total):
    records[form].plot(ax, step=step)
    line = next(line for line in ax.lines if line.get_color() == INK and line.get_linewidth() == 2)
    assert line.get_xydata().sum(axis=1) == pytest.approx([total, total])
    assert ringed(ax) == [row]


def test_the_ball_shrinks_and_the_far_cell_is_pruned(records):
    radii = []
    for step in (8, 9, 13):
        ax = records["kdtree"].plot(offscreen_axes()[0], step=step)
        radii.append(np.hypot(*(ax.patches[0].get_xy() - (2, 4.5)).T).mean())
    assert radii == pytest.approx([3.2016, 3.0414, 1.5], abs=1e-4)
    (cell,) = next(each for each in ax.collections if isinstance(each, PolyCollection)).get_paths()
    assert (cell.get_extents().x0, cell.get_extents().x1) == (7, ax.get_xlim()[1])


def test_the_descent_path_lies_on_its_contours(records, ax):
    records["contours"].plot(ax, step=1)
    assert ringed(ax) == [[0.2, -0.6]]
    assert len(ax.collections[0].levels) > 5


def test_the_user_picks_two_features(ax):
    lesson = steps.perceptron(pd.DataFrame([[1, 2, 3], [6, 5, 4]], columns=list("abc")), [0, 1])
    lesson.plot(ax, step=1, features=["c", 0])
    assert (ax.get_xlabel().split()[0], ax.get_ylabel(), ringed(ax)) == ("c", "a", [[3, 1]])
    for features, message in [(["a", "z"], "no feature 'z'"), (["a", 0], "two different"), ([1], "two different")]:
        with pytest.raises(ValueError, match=message):
            lesson.plot(ax, features=features)
    with pytest.raises(ValueError, match="step must be"):
        lesson.plot(ax, step=999)


@pytest.mark.parametrize("points", [[[1], [4], [6], [9]], [[0, 6, 2], [5, 7, 3], [8, 6, 5], [1, 3, 5], [4, 1, 2]]])
def test_no_title_or_legend_is_cut_off(points):
    ax = steps.kdtree(points, query=[1, 2, 3][: len(points[0])]).plot(offscreen_axes(2))
    ax.figure.draw_without_rendering()
    for part in (ax.title, ax.get_legend()):
        assert ax.figure.bbox.count_contains(part.get_window_extent().get_points()) == 2


def test_unit_balls(ax):
    plot_unit_balls([1, 3, math.inf], ax=ax)
    for line, p in zip(ax.lines[-3:], [1, 3, math.inf], strict=True):
        assert np.linalg.norm(line.get_xydata(), p, axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("model", "X", "inside"),
    [
        (KNeighborsClassifier(1), [[0, 0, 1], [4, 4, 1]], [(1, 2), (3, 2)]),
        (CategoricalNB(), pd.DataFrame({"u": ["z", "a"], "v": [50, 10]}), [(1, 1), (0, 0)]),
    ],
)
def test_regions_are_the_models_predictions(ax, model, X, inside):
    plot_decision_regions(model.fit(X, ["p", "q"]), X, ["p", "q"], ax=ax)
    regions = [each.get_paths()[0] for each in ax.collections[:2]]
    assert [region.contains_points(inside).tolist() for region in regions] == [[True, False], [False, True]]


@pytest.mark.parametrize("form", [np.ma.asarray, list])
def test_regions_leave_out_masked_cells_and_labels(ax, form):
    X = np.ma.masked_equal([[0, 0], [1, 1], [2, 999], [3, 3]], 999)
    model = KNeighborsClassifier(1).fit(X[:2], ["p", "q"])
    plot_decision_regions(model, form(X), np.ma.array(list("pqqq"), mask=[0, 0, 0, 1]), ax=ax)
    drawn = np.ma.vstack([each.get_offsets() for each in ax.collections[2:]])
    assert np.ma.compress_rows(drawn).tolist() == [[0, 0], [1, 1]]
    assert ax.get_ylim()[1] < 10


def test_charts_leave_out_masked_values(ax):
    plot_accuracy_by_k(np.ma.masked_equal([3, 99, 1, 2], 99), np.ma.masked_equal([0.8, 0.9, 0.7, 1], 1), ax=ax)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), [[1, 0.7], [2, np.nan], [3, 0.8]])
    plot_evidence(["a", "b"], np.ma.masked_equal([1, 99], 99), ("p", "q"), ax=ax)
    assert [bar.get_width() for bar in ax.containers[0]] == [1, 0]


def test_accuracy_by_k_rings_the_least_best_k(ax):
    plot_accuracy_by_k([5, 1, 3], {"a": [0.9, 0.7, 0.8], "b": [0.6, 0.5, 0.9]}, ax=ax)
    assert ringed(ax) == [[3, 0.9]]
    with pytest.raises(ValueError, match="each of the 2 values"):
        plot_accuracy_by_k([1, 2], [0.5], ax=ax)


def test_evidence_adds_up_to_the_log_odds(records, ax):
    records["bayes"].plot(ax)
    assert sum(bar.get_width() for bar in ax.containers[0]) == pytest.approx(math.log(28 / 15))


def test_the_weakest_evidence_shares_one_bar(ax):
    plot_evidence([f"f{at}" for at in range(30)], range(30), ("a", "b"), ax=ax)
    assert ax.get_yticklabels()[-1].get_text() == "17 others"
    assert [bar.get_width() for bar in ax.containers[0]] == [*range(17, 30), sum(range(17))]


def test_labels_stay_text(marked_up_records):
    for record in marked_up_records:
        assert "&lt;b&gt;$x_1$&lt;/b&gt;&amp;" in inline_svg(record.plot(offscreen_axes(2)).figure, "figure")


def test_chinese_gets_a_font_that_has_it(records, ax):
    if not _cjk_family():
        pytest.skip("no CJK font is installed")
    records["perceptron"].plot(ax, lang="zh")
    assert any("更新" in text.get_text() for text in ax.findobj(Text))
    ax.figure.savefig(io.BytesIO(), dpi=20)  # a missing glyph warns, and warnings are errors
