import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse

from graphstore import InputError
from pzsl.hex.graph import HexGraph
from pzsl.hex.inference import Inference
from pzsl.hex.outputs import Outputs

PETS = HexGraph.of(
    ["dog", "cat", "corgi", "puppy"], {"corgi": ["dog"], "puppy": ["dog"]}, [("dog", "cat")]
)


def legal_states(count, under, apart):
    states = np.array(list(itertools.product([False, True], repeat=count)))
    for child, parent in under:
        states = states[states[:, parent] | ~states[:, child]]
    for first, second in apart:
        states = states[~(states[:, first] & states[:, second])]
    return torch.from_numpy(states)


def graph_of(count, under, apart):
    parents = {str(i): [str(parent) for child, parent in under if child == i] for i in range(count)}
    return HexGraph.of(list(map(str, range(count))), parents, [tuple(map(str, e)) for e in apart])


def test_the_slides_example_has_six_states():
    inference, zeros = Inference(PETS), torch.zeros(1, 4)
    assert inference.log_partition(zeros).exp().item() == pytest.approx(6)
    assert inference.marginals(zeros)[0].tolist() == pytest.approx([2 / 3, 1 / 6, 1 / 3, 1 / 3])


def test_no_edges_give_sigmoids():
    scores = torch.linspace(-30, 30, 12).reshape(4, 3)
    marginals = Inference(HexGraph.of(["a", "b", "c"], {})).marginals(scores)
    torch.testing.assert_close(marginals, scores.sigmoid())


@settings(max_examples=300)
@given(st.integers(1, 12), st.integers(0, 2**32), st.sampled_from([0.1, 3, 300]))
def test_inference_matches_brute_force(count, seed, scale):
    rng = np.random.default_rng(seed)
    pairs, under, apart = list(itertools.combinations(rng.permutation(count), 2)), [], []
    under += [
        pair for pair, drawn in zip(pairs, rng.random(len(pairs)), strict=True) if drawn < 0.15
    ]
    states, density = legal_states(count, under, []), rng.random()
    for first, second in pairs:
        rest = states[~(states[:, first] & states[:, second])]
        if rng.random() < density and rest.any(dim=0).all():
            states, apart = rest, [*apart, (first, second)]
    inference = Inference(graph_of(count, under, apart))
    scores = torch.tensor(scale * rng.normal(size=(3, count)), requires_grad=True)
    truth, known = (
        states[rng.integers(len(states), size=3)],
        torch.tensor(rng.random((3, count)) < 0.4),
    )

    energies = scores @ states.double().T
    agrees = ((states == truth[:, None]) | ~known[:, None]).all(dim=2)
    expected = energies.logsumexp(1) - energies.where(agrees, -torch.inf).logsumexp(1)
    clamped = inference.log_clamped(scores, truth & known, ~truth & known)
    loss = inference.log_partition(scores) - clamped
    torch.testing.assert_close(inference.log_partition(scores), energies.logsumexp(1))
    torch.testing.assert_close(inference.marginals(scores), energies.softmax(1) @ states.double())
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), scores) for x in (loss, expected)))


@given(st.integers(2, 8), st.data())
def test_a_label_is_refused_just_when_it_can_never_be_on(count, data):
    edges = st.lists(st.sampled_from(list(itertools.combinations(range(count), 2))), max_size=8)
    under, apart = data.draw(edges), data.draw(edges)
    is_alive = legal_states(count, under, apart).any(dim=0)
    assume(apart)
    try:
        graph_of(count, under, apart)
    except InputError as error:
        assert not is_alive[int(str(error).split()[0])]
    else:
        assert is_alive.all()


def test_faults_are_named():
    with pytest.raises(InputError, match=r"cycle: (a under b under a|b under a under b)$"):
        HexGraph.of(["a", "b", "c"], {"a": ["b"], "b": ["a"], "c": ["a"]})
    parents = {"foal": ["mule"], "mule": ["horse", "ass"]}
    with pytest.raises(InputError, match=r"^mule can never be on: it implies both horse and ass,"):
        HexGraph.of(["foal", "mule", "horse", "ass"], parents, [("horse", "ass")])


def test_a_wide_graph_is_refused_and_a_long_or_flat_one_is_not():
    sides = [(i, 40 + j) for i in range(40) for j in range(40)]
    with pytest.raises(InputError, match="too wide"):
        Inference(graph_of(80, [], sides))
    chain = Inference(graph_of(300, [], itertools.pairwise(range(300))))
    fibonacci = ((1 + 5**0.5) / 2) ** 302 / 5**0.5
    assert chain.log_partition(torch.zeros(1, 300)).item() == pytest.approx(math.log(fibonacci))
    flat = Inference(HexGraph.exclusive_but_for(list(map(str, range(2000))), {}, [("1", "2")]))
    assert flat.log_partition(torch.zeros(1, 2000).double()).exp().item() == pytest.approx(2002)


def test_labels_exclude_each_other_unless_something_shows_both():
    labels = ["dog", "cat", "corgi", "puppy", "pet", "pug"]
    parents = {"corgi": ["dog"], "puppy": ["dog"], "pug": ["toy", "pet"], "toy": ["dog"]}
    graph = HexGraph.exclusive_but_for(labels, parents, [("corgi", "puppy")])
    apart = {(labels[i], labels[j]) for i, j in np.argwhere(np.triu(graph.excludes))}
    cats = {("dog", "cat"), *(("cat", other) for other in labels[2:])}
    assert apart == cats | {(a, b) for a in ("corgi", "puppy") for b in ("pet", "pug")}
    graph = HexGraph.exclusive_but_for(labels, parents, [("corgi", "cat")])
    assert not graph.excludes[1, [0, 2, 3]].any() and graph.excludes[2, 3]


def test_in_a_tree_a_probability_is_the_softmax_of_a_label_and_all_under_it():
    parents = {"chew": ["eat"], "bite": ["eat"], "eat": ["consume"]}
    graph = HexGraph.exclusive_but_for(["chew", "bite", "eat", "consume", "ride"], parents, [])
    chances = Outputs(graph, False, np.zeros(1)).probabilities(
        torch.tensor([[4.0, 3, 2, 1, 9]]).log()
    )
    assert 20 * chances[0] == pytest.approx([4, 3, 9, 10, 9])
    assert graph.most_specific(chances >= 0.4).tolist() == [[False, False, True, False, True]]


@pytest.mark.parametrize(("vagueness", "weight"), [(1, 4), (0.5, 2.25)])
def test_a_coarse_label_leaves_the_finer_ones_open(vagueness, weight):
    outputs = Outputs(PETS, False, np.zeros(1))
    evidence = outputs.evidence(sparse.csr_array(np.eye(4, dtype=bool)[[0]]))
    loss = outputs.loss(torch.zeros(1, 4), evidence._make(map(torch.tensor, evidence)), vagueness)
    assert loss.item() == pytest.approx(math.log(6 / weight))


def test_independent_outputs_learn_ancestors_and_skip_descendants():
    outputs, scores = Outputs(PETS, True, np.zeros(1)), torch.randn(2, 4)
    evidence = outputs.evidence(sparse.csr_array(np.eye(4, dtype=bool)[[0, 2]]))
    targets = torch.tensor([[1.0, 0, 0, 0], [1, 0, 1, 0]])
    counted = torch.tensor([[1.0, 1, 0, 0], [1, 1, 1, 1]])
    expected = torch.binary_cross_entropy_with_logits(scores, targets, counted, reduction=2)
    torch.testing.assert_close(
        outputs.loss(scores, evidence._make(map(torch.tensor, evidence)), 1), expected
    )
