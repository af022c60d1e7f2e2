import math

import numpy as np
import pytest
import torch

from pzsl.geometry import pair_geometry
from pzsl.model.losses import entity_softmax, hinge, literal_softmax, sampled_softmax, warp

SCORES = [1.0, 2.0, 0.5, -1.0]


@pytest.mark.parametrize("target_drawn", [False, True])
def test_the_target_stands_in_the_denominator_once(target_drawn):
    negatives = torch.tensor([[target_drawn, True, False, True]])
    loss = sampled_softmax(torch.tensor([SCORES]), torch.tensor([0]), negatives)
    assert loss.item() == pytest.approx(math.log(math.e + math.e**2 + math.e**-1) - 1)


def test_eq_6_as_printed_goes_below_zero():
    negatives = torch.tensor([[False, False, True, True]])
    loss = literal_softmax(torch.tensor([SCORES]), torch.tensor([1]), negatives)
    assert loss.item() == pytest.approx(math.log(math.e**0.5 + math.e**-1) - 2)


def test_the_gradient_is_eq_8_and_spares_what_was_not_drawn():
    scores = torch.tensor([SCORES], requires_grad=True)
    s_p = (-sampled_softmax(scores, torch.tensor([0]), torch.tensor([[1, 1, 0, 1]]).bool())).exp()
    s_p.backward()
    s = scores.detach()[0, [0, 1, 3]].softmax(0)
    expected = s[0] * torch.stack([1 - s[0], -s[1], torch.tensor(0), -s[2]])
    torch.testing.assert_close(scores.grad[0], expected)


@pytest.mark.parametrize(("loss", "margin", "expected"), [(warp, 1, 2.025), (hinge, 0.1, 0.9)])
def test_the_ranking_losses_count_only_negatives_within_the_margin(loss, margin, expected):
    scores = torch.tensor([[0, 0.5, 0.2, -2, 9], [9, 0, 0, 0, 0]])
    negatives = torch.tensor([[1, 1, 1, 1, 0]] * 2).bool()
    assert loss(scores, torch.tensor([0, 0]), negatives, margin).item() == pytest.approx(expected)


def test_an_entity_without_a_class_costs_nothing():
    assert entity_softmax(torch.zeros(2, 4), torch.tensor([1, -1])) == pytest.approx(math.log(4))
    assert entity_softmax(torch.zeros(2, 0), torch.tensor([-1, -1])) == 0


def test_geometry_knows_direction_but_not_scale():
    boxes = np.array([[[0, 0, 10, 10], [5, 0, 25, 10]]], np.float32)
    assert np.allclose(pair_geometry(boxes), pair_geometry(3 * boxes + 7))
    assert not np.allclose(pair_geometry(boxes), pair_geometry(boxes[:, ::-1]))
    assert pair_geometry(boxes)[0, -3:] == pytest.approx([1 / 2, 1 / 4, 1 / 5])
