import itertools
import json
import math
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from runs import weights
from toy import UNSEEN, toy_config, toy_rows, write_table

from cluster import Rank
from pzsl import Predictor
from pzsl.captions.beam import beam_search
from pzsl.captions.decoder import Decoder, Lesson
from pzsl.captions.schedule import truth_at
from pzsl.captions.sentences import END, Vocabulary
from pzsl.data.prepare import prepare
from pzsl.evaluation.evaluate import evaluate
from pzsl.model.visual import PairInputs
from pzsl.training.dropout import Dropout
from pzsl.training.inputs import Inputs
from pzsl.training.lessons import lesson_at
from pzsl.training.train import train

PHRASES = {"eat": "eats from", "ride": "rides on top of", "wash": "chews and washes"}


def random_decoder(pairs, words, seed=0):
    torch.manual_seed(seed)
    inputs = PairInputs(torch.randn(pairs, 2, 5).numpy(), np.zeros((pairs, 0)))
    decoder = Decoder(inputs, words, 16).requires_grad_(False)
    for weight in decoder.parameters():
        weight *= 4
    return decoder, inputs


def cost(decoder, inputs, pair, sentence, draws=None):
    own = PairInputs(inputs.entities[[pair]], inputs.context[[pair]])
    return decoder(Lesson(own, torch.tensor([sentence]), [1] * len(sentence), draws)).item()


@pytest.fixture(scope="module")
def captioned(wordnet, word_vectors, tmp_path_factory):
    folder = tmp_path_factory.mktemp("captions")
    rows = [[i, s, PHRASES.get(p, p), o, node] for i, s, p, o, node in toy_rows()]
    data = prepare(write_table(folder / "t.tsv", rows), wordnet, folder / "data", unseen=UNSEEN)
    settings = {"steps": 150, "learning_rate": 0.02, "dim": 32, "scheduled_sampling": "linear"}
    config = toy_config(word_vectors, captions=True, **settings)
    return train(wordnet.path, data.folder, folder / "run", config)


def test_uniform_logits_cost_the_length_times_log_v():
    decoder, inputs = random_decoder(2, 7)
    decoder.output.weight[:], decoder.output.bias[:] = 0, 0
    lesson = Lesson(inputs, torch.tensor([[3, 4, END], [5, END, -1]]), [2, 2, 1], None)
    assert decoder(lesson).item() == pytest.approx(5 * math.log(7))


@pytest.mark.parametrize("parts", [1, 2])
def test_a_wide_beam_is_exhaustive_search(parts):
    each = [[*words, END] for n in (1, 2) for words in itertools.product([1, 2, 3], repeat=n)]
    # The word 3 stands only in names, and so not in the last part.
    choices = (choice for choice in itertools.product(each, repeat=parts) if 3 not in choice[-1])
    sentences, vocabulary = (
        [[*itertools.chain(*each)] for each in choices],
        Vocabulary([], parts, 3),
    )
    matches = {1: [], 200: []}
    for decoder, inputs in (random_decoder(2, 4, seed) for seed in range(6)):
        best = [min(sentences, key=partial(cost, decoder, inputs, pair)) for pair in range(2)]
        for width, group in matches.items():
            found = beam_search(decoder, decoder.start(inputs), vocabulary, width, 2).tolist()
            group += [ours[: len(true)] == true for ours, true in zip(found, best, strict=True)]
    assert all(matches[200]) and not all(matches[1])


def test_always_feeding_the_truth_is_teacher_forcing():
    (decoder, inputs), sentence = random_decoder(1, 5), [1, 2, 3, END]
    forced = cost(decoder, inputs, 0, sentence)
    assert cost(decoder, inputs, 0, sentence, torch.full((1, 4), -1.0)) == forced
    assert cost(decoder, inputs, 0, sentence, torch.zeros(1, 4)) != forced


def test_the_decays():
    assert truth_at(50, "none", 100, 0.2) == truth_at(50, "inverse-sigmoid", 100, 1) == 1
    assert [truth_at(i, "linear", 100, 0.2) for i in (0, 50, 200)] == pytest.approx([1, 0.6, 0.2])
    assert truth_at(3, "exponential", 100, 0.99**100) == pytest.approx(0.99**3)
    final = 20 / (20 + math.exp(100 / 20))
    assert truth_at(20 * math.log(20), "inverse-sigmoid", 100, final) == pytest.approx(0.5)


def test_lessons_feed_fewer_true_words_as_training_goes_on(captioned):
    inputs = Inputs(captioned)
    early, late = (lesson_at(i, inputs, Dropout(0, (1,), 0), 999, Rank()) for i in (30, 150))
    assert [(each.draws < 0).mean() for each in (early, late)] == pytest.approx(
        [0.9, 0.5], abs=0.03
    )


def test_no_unseen_predicates_word_is_learnt(captioned):
    words = Inputs(captioned).sentences.vocabulary.words
    assert set(words) == {"", "eats", "from", "rides", "on", "top", "of", "wear", "kick", "pull"}


def test_a_pair_is_said_with_its_preposition(captioned, pzsl, tmp_path):
    Image.new("RGB", (50, 50)).save(tmp_path / "a.png")
    (tmp_path / "b.csv").write_text("x1,y1,x2,y2,name\n0,0,9,9,zebra\n5,5,20,20,apple\n")
    command = "predict", captioned.folder, tmp_path / "a.png", "--boxes", tmp_path / "b.csv"
    assert "zebra #0, apple #1: zebra rides on top of apple\n" in pzsl(*command, "--describe")
    (image,) = json.loads(pzsl(*command, "--describe", "--json"))["images"]
    assert {"subject": 1, "object": 0, "text": "apple eats from zebra"} in image["descriptions"]


def test_captions_are_scored_beside_the_commonest_phrase(captioned, pzsl):
    scores = evaluate(captioned)["captions"]
    assert 50 < scores["model"]["exact"] < 90 and scores["model"]["bleu"] > 50
    assert scores["model"] == pytest.approx(scores["most_frequent"], abs=12)
    assert f"Captions: {scores['model']['exact']:.1f}% exact" in pzsl("eval", captioned.folder)


def test_from_pixels_it_names_the_boxes_too_and_changes_nothing_else(pixel_run, tmp_path):
    config = pixel_run.config.model_copy(update={"captions": True})
    run = train(pixel_run.graph, pixel_run.data, tmp_path / "run", config)
    without, both = weights(pixel_run.folder)[0], weights(run.folder)[0]
    torch.testing.assert_close({name: both[name] for name in without}, without)
    dataset = Inputs(run).dataset
    photo = next(pixel_run.folder.parent.glob(f"{dataset.images[0].partition('.')[0]}.*"))
    found = Predictor(run.folder).predict(photo, dataset.boxes[0], ["", "Rex"], describe=True)
    text = found.descriptions[tuple(found.entities)]
    assert text.endswith(" Rex") and text.startswith(tuple(dataset.names))
