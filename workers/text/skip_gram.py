"""Word vectors trained by gensim's skip-gram, in a file that any `--encoder` takes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
from gensim.models import Word2Vec
from gensim.models.word2vec import LineSentence

from graphstore import Graph, InputError, derive_seed
from graphstore.cache import cache_folder, scratch_folder
from graphstore.files import content_digest, open_text
from graphstore.progress import progress
from graphstore.storage.atomic import replace_file
from graphstore.storage.metadata import digest
from workers.text.glove import words_in

_NODES_AT_ONCE, _CHARACTERS_AT_ONCE = 4096, 1 << 20


def glosses(graph: Graph) -> Iterator[str]:
    """Each node's text, after its name: a definition seldom holds the word that it defines."""
    for start in range(0, graph.num_nodes, _NODES_AT_ONCE):
        nodes = np.arange(start, min(start + _NODES_AT_ONCE, graph.num_nodes))
        for name, text in zip(graph.names(nodes), graph.texts(nodes), strict=True):
            yield text if name == text else f"{re.sub(r'[.][nvasr][.][0-9]+$', '', name)} {text}"


def corpus_lines(file: Path) -> Iterator[str]:
    """In pieces, since a corpus such as text8 is one long line."""
    with open_text(file) as stream:
        rest = ""
        while text := stream.readline(_CHARACTERS_AT_ONCE):
            line, rest = rest + text, ""
            if len(text) == _CHARACTERS_AT_ONCE and " " in text and not text.endswith("\n"):
                line, _, rest = line.rpartition(" ")
            yield line
        if rest:
            yield rest


def train_skip_gram(
    texts: Iterable[str], out: Path, *, dim: int = 128, epochs: int = 15, seed: int = 0
) -> int:
    """Returns the number of words. The same call again goes on from the last whole epoch."""
    with scratch_folder() as scratch:
        corpus = scratch / "corpus.txt"
        with corpus.open("w", encoding="utf-8") as stream:
            stream.writelines(" ".join(words_in(text)) + "\n" for text in texts)
        # One worker, since more would race and give other vectors each time.
        model = Word2Vec(vector_size=dim, sg=1, window=8, min_count=2, workers=1, seed=seed)
        model.build_vocab(sentences := LineSentence(str(corpus)))
        if not len(model.wv):
            raise InputError(f"{out}: cannot be made, since no word of the text comes twice")
        state = cache_folder("skip-gram") / digest([content_digest(corpus), dim, epochs, seed])
        _train(model, sentences, epochs, state)
    content, numbers = bytearray(f"{len(model.wv)} {dim}\n".encode()), b" %.4f" * dim + b"\n"
    for word, row in zip(model.wv.index_to_key, model.wv.get_normed_vectors(), strict=True):
        content += word.encode() + numbers % tuple(row.tolist())
    out.parent.mkdir(parents=True, exist_ok=True)
    replace_file(out, content)
    state.unlink(missing_ok=True)
    return len(model.wv)


def _train(model: Word2Vec, sentences: LineSentence, epochs: int, state: Path) -> None:
    done, rates = 0, np.linspace(model.alpha, model.min_alpha, epochs + 1)
    if state.exists():
        saved = safetensors.numpy.load_file(state)
        done, model.wv.vectors[:], model.syn1neg[:] = (
            int(saved["done"][0]),
            saved["in"],
            saved["out"],
        )
    with progress("Training word vectors", epochs, "epochs", done) as bar:
        for epoch in range(done, epochs):
            model.random.seed(derive_seed(model.seed, "epoch", epoch) % 2**32)
            schedule = {"start_alpha": rates[epoch], "end_alpha": rates[epoch + 1]}
            model.train(sentences, total_examples=model.corpus_count, epochs=1, **schedule)
            saved = {"done": np.array([epoch + 1]), "in": model.wv.vectors, "out": model.syn1neg}
            replace_file(state, safetensors.numpy.save(saved))
            bar.update()
