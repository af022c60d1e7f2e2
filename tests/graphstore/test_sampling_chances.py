"""Chi-square tests of what is drawn. Seeds are fixed, so each has one outcome."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.stats import chi2, chi2_contingency, chisquare

import graphstore

LEVEL = 1e-4
HUB = 70_000


@pytest.fixture
def twins(tmp_path):
    """Nodes 0 and 1 both get an edge of each type from every node from 2 on."""

    def build(degree, weights=None, types=1):
        rank, node, kind = np.indices((degree, 2, types)).reshape(3, -1)
        weights = np.ones(degree) if weights is None else np.asarray(weights, float)
        edges = graphstore.Edges(rank + 2, node, kind, weights[rank])
        names = list("abc"[:types])
        return graphstore.build([edges], tmp_path, num_nodes=degree + 2, edge_types=names)

    return build


def draws(graph, fanout, count, hops=1, **options):
    """(seed, hop, node, pick): the ranks of what nodes 0 and 1 draw, for consecutive seeds."""

    def ranks(sample):
        return [sample.nodes[block.indices].reshape(2, -1) - 2 for block in sample.blocks]

    seeds = np.arange(2)
    return np.array(
        [ranks(graph.sample(seeds, [fanout] * hops, s, **options)) for s in range(count)]
    )


def assert_fits(observed, chances):
    assert chisquare(observed, observed.sum() * chances / chances.sum()).pvalue > LEVEL


def assert_independent(first, second, degree):
    """By the ranks' high digits, and by their low ones."""
    for digit in (lambda r: r * min(8, degree) // degree), (lambda r: r % min(8, degree)):
        table = np.zeros((min(8, degree),) * 2)
        np.add.at(table, (digit(first), digit(second)), 1)
        assert chi2_contingency(table).pvalue > LEVEL


@pytest.mark.parametrize("options", [{}, {"weighted": True}, {"edge_types": ["a"]}], ids=str)
@pytest.mark.parametrize(
    ("degree", "fanout"), [(7, 3), (64, 40), (65, 10), (900, 300), (HUB, 100), (HUB, 300)]
)
def test_every_neighbour_is_equally_likely(twins, degree, fanout, options):
    picks = draws(twins(degree), fanout, 2000, **options).reshape(-1, fanout)
    assert (np.diff(np.sort(picks)) > 0).all()
    counts = np.bincount(picks.ravel(), minlength=degree)
    # Without replacement, counts vary less than a multinomial's.
    statistic = chisquare(counts).statistic * (degree - 1) / (degree - fanout)
    assert LEVEL < chi2.sf(statistic, degree - 1) < 1 - LEVEL


@pytest.mark.parametrize(("degree", "fanout"), [(9, 4), (12, 11), (60, 2), (70, 2)])
def test_every_subset_is_equally_likely(twins, degree, fanout):
    picks = np.sort(draws(twins(degree), fanout, 15_000).reshape(-1, fanout))
    subsets, counts = np.unique(picks, axis=0, return_counts=True)
    assert list(map(tuple, subsets)) == list(combinations(range(degree), fanout))
    assert chisquare(counts).pvalue > LEVEL


@pytest.mark.parametrize("options", [{}, {"replace": True}, {"weighted": True}], ids=str)
@pytest.mark.parametrize("degree", [50, 3000, HUB])
def test_nodes_hops_seeds_and_picks_are_independent(twins, degree, options):
    picks = draws(twins(degree), 4, 4000, hops=2, **options)
    first = picks[..., 0]
    assert_independent(first[:, 0, 0], first[:, 0, 1], degree)
    assert_independent(first[:, 0, 0], first[:, 1, 0], degree)
    assert_independent(first[:, 0, 1], first[:, 1, 0], degree)
    assert_independent(first[::2, 0, 0], first[1::2, 0, 0], degree)
    assert_independent(first[:-1, 0, 1], first[1:, 0, 0], degree)
    assert_independent(first[:-1, 0, 0], first[1:, 1, 0], degree)
    if degree > 50 or options.get("replace"):
        for one, other in combinations(range(4), 2):
            assert_independent(picks[..., one].ravel(), picks[..., other].ravel(), degree)


def test_neighbouring_ids_draw_independently_in_one_sample(tmp_path):
    rank, node = np.indices((40, 20_000)).reshape(2, -1)
    graph = graphstore.build([(rank, node)], tmp_path, num_nodes=20_000)
    picks = graph.sample(np.arange(20_000), [1]).blocks[0].indices
    assert_fits(np.bincount(picks), np.ones(40))
    for gap in 1, 2, 64, 4096:
        assert_independent(picks[:-gap], picks[gap:], 40)


@pytest.mark.parametrize("degree", [10, HUB])
def test_each_type_draws_evenly_and_on_its_own(twins, degree):
    picks = draws(twins(degree, types=3), {"a": 1, "c": 1}, 5000).reshape(-1, 2)
    assert_independent(*picks.T, degree)
    for own in picks.T:
        assert_fits(np.bincount(own * 10 // degree), np.ones(10))


def test_a_filter_pools_its_types(twins):
    graph, counts = twins(5, types=3), np.zeros((3, 7))
    for seed in range(3000):
        sample = graph.sample([0], [3], seed, edge_types=["a", "c"], include=["types"])
        counts[sample.blocks[0].types, sample.nodes[sample.blocks[0].indices]] += 1
    assert counts.sum() == 9000 and not counts[1].any()
    assert_fits(counts[::2, 2:].ravel(), np.ones(10))


@pytest.mark.parametrize("degree", [6, 96, 97, 1001, HUB])
@pytest.mark.parametrize("fanout", [{"fanout": 60, "replace": True}, {"fanout": 1}], ids=str)
def test_a_pick_follows_the_weights(twins, degree, fanout):
    classes = np.random.default_rng(0).permutation(degree) % 6
    weights = np.array([0, 1, 2, 3, 10, 30.0])[classes]
    picks = draws(twins(degree, weights), count=2500, weighted=True, **fanout).ravel()
    assert weights[picks].all()
    assert_fits(np.bincount(classes[picks])[1:], np.bincount(classes, weights)[1:])
    thirds = np.arange(degree) * 3 // degree
    assert_fits(np.bincount(thirds[picks]), np.bincount(thirds, weights))


@pytest.mark.parametrize("degree", [5, 200, HUB])
def test_weighted_picks_are_in_proportion_among_those_left(twins, degree):
    """The other weights are too small to be drawn, and yet are not zero."""
    heavy, places = np.array([1, 2, 4, 9, 40.0]), np.linspace(0, degree - 1, 5).astype(int)
    weights = np.full(degree, 1e-30)
    weights[places] = heavy
    picks = draws(twins(degree, weights), 3, 8000, weighted=True).reshape(-1, 3)
    chances = dict.fromkeys(combinations(places.tolist(), 3), 0.0)
    for order in map(list, permutations(range(5), 3)):
        left = heavy.sum() - np.cumsum(heavy[order]) + heavy[order]
        chances[tuple(np.sort(places[order]))] += (heavy[order] / left).prod()
    subsets, counts = np.unique(np.sort(picks), axis=0, return_counts=True)
    assert list(map(tuple, subsets)) == list(chances)
    assert_fits(counts, np.array(list(chances.values())))


@pytest.mark.parametrize("scale", [1e38, 1e-44])
def test_weights_at_the_ends_of_float32_keep_their_proportions(twins, scale):
    weights = (np.float32(scale) * (1 + 2 * (np.arange(999) % 2))).astype(np.float32)
    picks = draws(twins(999, weights), 1, 2000, weighted=True).ravel()
    assert_fits(np.bincount(picks % 2), np.array([500, 3 * 499]))
