"""The parts that carry what was learnt of seen predicates over to unseen ones."""

import numpy as np
import pytest
import torch
from toy import toy_config
from transformers import AutoModelForMaskedLM, AutoTokenizer

from cluster import Rank
from graphstore import InputError
from pzsl.data.phrases import Phrase
from pzsl.data.word_forms import predicate_forms
from pzsl.evaluation.metrics import best_offset, rank_labels, zero_shot_metrics
from pzsl.evaluation.rankings import Rankings
from pzsl.model.conse import conse_scores, conse_shares, conse_weights
from pzsl.model.labels import FreeVectors, Subgraph
from pzsl.model.language import LanguagePrior
from pzsl.model.prior import UnseenBias, log_usage
from pzsl.training.batches import Batches
from pzsl.training.config import make_config
from pzsl.training.dropout import Dropout
from pzsl.training.export import latest_model
from pzsl.training.inputs import Inputs
from pzsl.training.steps import rank_steps
from pzsl.training.train import train
from workers import LocalSampler
from workers.text import TextEncoder
from workers.text.masked import MaskedModel


def test_conse_mixes_the_likeliest_labels_and_says_which():
    weights = conse_weights(torch.tensor([[0.6, 0.3, 0.1]]).log(), 2)
    assert weights[0].tolist() == pytest.approx([2 / 3, 1 / 3, 0])
    meanings = torch.cat([torch.eye(3), torch.tensor([[0.6, 0.8, 0], [0, 0, -1]])])
    cosines = conse_scores(weights, meanings)[0] / conse_scores(weights, meanings)[0, :3].norm()
    assert cosines.tolist() == pytest.approx(np.array([2, 1, 0, 2, 0]) / 5**0.5)
    shares = conse_shares(weights.repeat(2, 1), meanings, torch.tensor([3, 4]))
    torch.testing.assert_close(shares, torch.tensor([[0.6, 0.4, 0], [0, 0, 0]]))


def test_free_vectors_are_bounded_and_zero_for_the_unseen():
    free = FreeVectors(2, 2)
    free.vectors.data = torch.tensor([[3.0, 4.0], [0.3, 0.4]])
    rows = free(Subgraph([], None, None, np.array([1, 0, 5])), None)
    torch.testing.assert_close(rows, torch.tensor([[0.3, 0.4], [0.6, 0.8], [0, 0]]))


def test_calibration_undoes_a_bias_against_the_unseen():
    random = np.random.default_rng(0)
    labels = random.integers(40, size=4000)
    scores = random.normal(size=(4000, 80))
    scores[np.arange(4000), labels] += 2

    def rankings(offset):
        seen, unseen = (np.hsplit(half, 2) for half in np.split(scores, 2))
        return (
            rank_labels(seen[0], seen[1] + offset, labels[:2000]),
            rank_labels(unseen[0] + offset, unseen[1], labels[2000:]),
        )

    assert best_offset(*rankings(-3), 80) == pytest.approx(3, abs=0.2)
    before, after = (zero_shot_metrics(*rankings(c))["harmonic"]["hit@5"] for c in (-3, 0))
    assert after > 2 * before
    nothing = rank_labels(scores[:0], scores[:0], labels[:0])
    assert best_offset(nothing, rankings(0)[1], 80) == 0


def test_a_run_is_calibrated_on_its_pilot(default_run):
    pilot = Inputs(default_run.stages[0])
    rankings, model = Rankings(latest_model(pilot), pilot), latest_model(Inputs(default_run))
    assert pilot.dataset.predicates[pilot.dataset.num_seen :] == default_run.pretend_unseen
    assert 0 != model.unseen_bias.offset <= best_offset(rankings.seen, rankings.unseen, 6)
    validation = Rankings(model, Inputs(default_run)).validation
    kept = (validation.margin[:, 0] > -1e-4).sum() / validation.within_group[:, 0].sum()
    assert 0.8 <= kept < 1
    assert not set(pilot.dataset.rows("test")) & set(Inputs(default_run).dataset.rows("test"))


def test_the_prior_of_an_unseen_label_follows_its_usage(wordnet, skewed):
    nodes = np.append(wordnet.ids(["eat.v.01", "abscond.v.01"]), -1)
    usage = log_usage(wordnet, nodes)
    assert np.expm1(usage[0]) == pytest.approx(61) and usage[1] < usage[0] and np.isnan(usage[2])
    line = UnseenBias.fitted(np.tile([1.0, 3.0, np.nan], 500), np.tile([-2.0, 2.0, 0.0], 500))
    assert line(np.array([4, np.nan])) == pytest.approx([4, 0], rel=0.01)
    unknown = log_usage(skewed, np.arange(3))
    assert not UnseenBias.fitted(unknown, np.array([-1.0, 0, 1]))(unknown).any()


def test_a_label_is_said_by_its_lemmas_in_all_their_forms():
    assert {"mounted", "climbing", "climbs"} < set(predicate_forms("climb.v.01"))
    assert {"carries", "carried", "took"} < set(predicate_forms("carry.v.02"))
    assert {"sat", "sitting"} < set(predicate_forms(Phrase("sit on: rest upon", "sit.v.01")))
    assert predicate_forms(Phrase("on the left of")) == ["left"]
    assert "staring" not in predicate_forms("star.v.01")


def test_the_language_prior_knows_what_things_do():
    model = TextEncoder(make_config().language_model, masked=True)
    prior = LanguagePrior(find_encoder=lambda: model, weight=1, num_seen=2)
    blanks = prior.blanks([("man", "sandwich"), ("man", "horse"), ("man", "hat")])
    prior.reference = blanks
    prior.add(["eat.v.01", "ride.v.01"])
    prior.add([Phrase("xqzzyv"), Phrase("wear")])
    scores = prior.scores(blanks)
    assert scores.argmax(1).tolist() == [0, 1, 3] and not scores[:, 2].any()


def test_a_blank_and_a_word_give_the_language_models_own_logit():
    name = make_config().language_model
    blank, word = MaskedModel(name).encode(["a dog \t a bone.", "eating"])
    tokenizer, model = (
        AutoTokenizer.from_pretrained(name),
        AutoModelForMaskedLM.from_pretrained(name),
    )
    logits = model(**tokenizer("a dog [MASK] a bone.", return_tensors="pt")).logits
    assert blank @ word == pytest.approx(logits[0, 3, tokenizer.vocab["eating"]].item(), abs=1e-2)


def test_a_missing_language_model_is_found_before_training(
    wordnet, toy_data, word_vectors, tmp_path
):
    config = toy_config(word_vectors, "default", language_model=str(tmp_path / "gone"))
    with pytest.raises(InputError, match="gone: no such"):
        train(wordnet.path, toy_data.folder, tmp_path / "run", config)
    assert not (tmp_path / "run").exists()


def test_balanced_batches_draw_by_the_shares_that_the_loss_adjusts_for(
    toy_data, default_run, wordnet
):
    batches = Batches(toy_data, make_config(batch_size=20_000))
    drawn, counts = np.bincount(toy_data.predicate[batches[0].rows]), toy_data.counts("train")[:6]
    assert drawn / 20_000 == pytest.approx(counts**0.5 / (counts**0.5).sum(), abs=0.01)
    (step,) = rank_steps(Inputs(default_run), LocalSampler(wordnet), Rank(), [0])
    assert np.exp(step.log_shares) == pytest.approx(counts**0.5)


def test_dropout_depends_on_the_step_and_not_on_the_ranks():
    dropout = Dropout(0.25, (2, 50), seed=0)
    whole = dropout.kept(3, 101, Rank())
    assert (dropout.kept(3, 101, Rank(index=1, count=2)) == whole[1::2]).all()
    assert (whole == 0).mean() == pytest.approx(0.25, abs=0.02)
    assert (
        whole.mean() == pytest.approx(1, abs=0.03) and (dropout.kept(4, 101, Rank()) != whole).any()
    )


def test_a_synsets_word_joins_its_definition(wordnet, toy_data, tmp_path):
    (tmp_path / "words.txt").write_text("eat 1 0\nfood 0 1")
    for embed_words, expected in (False, [0, 1]), (True, [0.5, 0.5]):
        config = toy_config(tmp_path / "words.txt", steps=1, layers=0, embed_words=embed_words)
        run = train(wordnet.path, toy_data.folder, tmp_path / str(embed_words), config)
        assert Inputs(run).vectors(wordnet.ids(["eat.v.01"]))[0].tolist() == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"labels": "pinsage"}, "set text_match = 0"), ({"batch_unit": "images"}, "set balance = 0")],
)
def test_settings_that_do_not_fit_together_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        make_config(**settings)
