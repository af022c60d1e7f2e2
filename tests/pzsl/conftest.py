import pytest
from toy import UNSEEN, toy_rows, write_table, write_word_vectors

from pzsl.data.prepare import prepare


@pytest.fixture(scope="session")
def toy_data(wordnet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    table = write_table(folder / "triplets.tsv", toy_rows())
    return prepare(table, wordnet, folder / "data", unseen=UNSEEN)


@pytest.fixture(scope="session")
def word_vectors(wordnet, tmp_path_factory):
    return write_word_vectors(tmp_path_factory.mktemp("words") / "words.txt", wordnet)
