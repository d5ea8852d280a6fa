"""Inputs built so that every rounding goes the wrong way."""

import itertools
import math
import os
import subprocess
import sys

import numpy as np
import pytest

from tests.neighbors.scan.cases import assert_exact, reference_distances
from trivium._runtime.compile import frozen
from trivium.neighbors.metrics import COSINE, Metric
from trivium.neighbors.scan import grid as grids
from trivium.neighbors.scan.answers import Within
from trivium.neighbors.scan.copies import rank_copies
from trivium.neighbors.scan.estimate import shortlist
from trivium.neighbors.scan.grid import COARSE, FINE, Grid
from trivium.neighbors.scan.grid_queries import GridQueries
from trivium.neighbors.scan.index import ScanIndex
from trivium.neighbors.scan.refine import Refiner
from trivium.neighbors.scan.space import Space

on_every_grid = pytest.mark.parametrize(("resolution", "p"), [(COARSE, 2.0), (COARSE, 1.0), (FINE, 2.0), (FINE, 1.0)])


@pytest.fixture
def whole_numbers(monkeypatch):
    """Makes a grid on which a code is the nearest whole number."""
    monkeypatch.setattr(grids, "_centre_and_scale", lambda space, *_: (np.zeros(space.points.shape[1]), 1.0))

    def make(points, resolution, p):
        ranks = rank_copies(points, np.arange(len(points) + 1) * 2 * points.shape[1], len(points) + 128, 1)
        return Grid(Space(frozen(points), Metric(p=p), 1), ranks, resolution, 1)

    return make


def passing(grid, queries, cuts):
    """The pairs that a grid of at most 64 points lets through, at once or after waiting."""
    on_grid, cuts = GridQueries(grid, frozen(queries), 0, 1024, patient=True), np.array(cuts)
    batches = itertools.chain(on_grid.sweep(cuts, np.arange(1)), on_grid.release(cuts))
    return {(query, row) for pairs in batches for query, row in pairs.tolist()}


@on_every_grid
@pytest.mark.parametrize("n_columns", [1, 63, 64, 201])
def test_the_grid_allows_for_rounding_apart_and_little_more(whole_numbers, resolution, p, n_columns):
    # Each coordinate of the query rounds down by nearly half, and each of the point up.
    query, point = np.full((1, n_columns), 0.499), np.full((1, n_columns), 20.501)
    distance, per_column = 20.002 * n_columns ** (1 / p), n_columns ** (1 / p)
    grid = whole_numbers(point, resolution, p)
    assert passing(grid, query, [distance]) == {(0, 0)}
    assert passing(grid, query, [distance - 0.05 * per_column - 2]) == set()


@on_every_grid
@pytest.mark.parametrize("n_columns", [2, 7, 130])
def test_the_grid_keeps_points_at_the_cut_when_codes_clip_and_sums_wrap(whole_numbers, resolution, p, n_columns):
    corners = np.random.default_rng(0).choice([-1.5, -1, -0.3, 0, 1, 1.5], (64, n_columns))
    points = np.unique((corners * resolution.extent).round(), axis=0)
    grid, queries = whole_numbers(points, resolution, p), points[:7]
    distances = reference_distances(points, queries, Metric(p=p))
    for cuts in distances.T:
        assert passing(grid, queries, cuts) >= set(zip(*(distances <= cuts[:, None]).nonzero(), strict=True))


def estimate_and_margin(points, query, metric):
    space = Space(frozen(points), metric, 1)
    refiner = Refiner(space, frozen(query), Within(np.full(1, math.inf), False))
    pairs, estimates = np.column_stack([[0] * len(points), range(len(points))]), np.empty(len(points))
    shortlist(refiner._norm, space.points, space.lengths, refiner._probes, refiner.cuts, pairs, estimates)
    return estimates, refiner._margin


def test_float32_sums_that_always_round_one_way():
    # After 32 ones, every term is a hair above or below half the last place of its sum.
    points = np.ones((3, 32 * 400), np.float32)
    points[:2, 32:] = [[2.0**-24 * 1.001], [2.0**-24 * 0.999]]
    points[2, 32:] = 0
    points[2, 32] = 32 * 399 * 2.0**-24 * 0.9  # the nearest, though its estimate is not the least
    query, metric = np.zeros_like(points[:1]), Metric(p=1.0)
    estimates, (factor, _) = estimate_and_margin(points, query, metric)
    errors = estimates / reference_distances(points, query, metric)[0] - 1
    allowed = (factor - 1) / 3
    assert 0.9 * allowed < errors[0] < allowed
    assert 0.9 * allowed < -errors[1] < allowed
    assert estimates.argmin() == 1
    assert_exact(ScanIndex(points, metric), points, query, metric, ks=[1, 2])


def test_a_direct_search_allows_for_float32_sums_that_round_one_way():
    points = np.ones((40, 32 * 400), np.float32)
    points[:, 32:] = 2.0**-12 * 0.999  # lost in every sum
    points[33, 32:] = 0
    points[33, 32] = math.sqrt(32 * 399 * 2.0**-24 * 0.9)  # the nearest, though its estimate is the greatest
    assert ScanIndex(points, Metric()).nearest(np.zeros_like(points[:1]), 1, 1)[1].tolist() == [[33]]


@pytest.mark.parametrize("p", [0.01, 0.5, 1.5, 3.0, 40.0])
def test_the_quick_power_keeps_within_its_margin(p):
    points = np.geomspace(2.0**-20, 2.0**20, 20_001)[:, None]
    estimates, (factor, _) = estimate_and_margin(points, np.zeros((1, 1)), Metric(p=p))
    assert abs(estimates / points[:, 0] - 1).max() < (factor - 1) / 3


def test_cosines_closer_than_float32_can_tell():
    random = np.random.default_rng(0)
    data = (random.uniform(1, 2, 20) * random.uniform(1, 1000, (609, 1))).astype(np.float32)
    assert_exact(ScanIndex(data[9:], Metric(COSINE)), data[9:], data[:9], Metric(COSINE), ks=[1, 5])


@on_every_grid
def test_the_grid_finds_each_point_in_any_lane(whole_numbers, resolution, p):
    points = np.random.default_rng(0).integers(-20, 20, (64, 70)).astype(float)
    assert passing(whole_numbers(points, resolution, p), points[1:], [0.0] * 63) == {(n, n + 1) for n in range(63)}


@pytest.mark.parametrize("panel_bytes", [32, 128])
def test_the_portable_form_and_the_widest_panels(panel_bytes, tmp_path):
    """AVX-512 has panels of 128 bytes, whose layout and 64-bit masks can be tried without its instructions."""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    if panel_bytes == 128:  # the cache cannot tell that the width was forced
        environment |= {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_BOUNDSCHECK": "1"}
    script = (
        "import sys, pytest; from trivium.neighbors.scan import products; assert not products._INSTRUCTIONS;"
        f"products.PANEL_BYTES = {panel_bytes}; from trivium.neighbors.scan import grid;"
        f"assert grid.PANEL_BYTES == {panel_bytes}; sys.exit(pytest.main([{__file__!r}, '-q', '-k', 'the_grid']))"
    )
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stdout + run.stderr
