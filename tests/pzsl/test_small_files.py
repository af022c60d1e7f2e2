"""The files beside the annotations: hierarchies, mappings, aliases, boxes, vectors and images."""

import gzip
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from graphstore import InputError
from pzsl.data.images import ImageFolder, image_size, read_image
from pzsl.data.readers.aliases import read_aliases
from pzsl.data.readers.label_graph import Links, read_links
from pzsl.data.readers.meanings import Meaning, read_meanings
from pzsl.data.readers.table import read_table
from pzsl.prediction.given_boxes import read_boxes
from workers.text.glove import Glove, words_in

APART = "cafe\u0301"


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (folder := tmp_path / "my é[1]*#%").mkdir(exist_ok=True)
        data = text.encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return folder / name

    return save


def test_a_hierarchy_joins_the_forms_of_an_accent(saved):
    links = read_links(saved("h.csv.gz", f"label,parent\nbar,{APART}\ncafé,place\n"))
    assert links == [Links("bar", "café", ""), Links("café", "place", "")]


@pytest.mark.parametrize("title", ["# phrase\n", "Predicate, node and more\n"])
def test_a_mapping_under_a_title_and_with_the_empty_cells_of_r(saved, title):
    file = saved("m.csv", title + "phrase,node,definition,kind\ntow,NA,NA,NA\n")
    assert read_meanings(file, None) == [Meaning("tow")]


def test_aliases(saved):
    folder = saved("object_alias.txt", f'# best, others\n"{APART}","bar, small"\n').parent
    assert read_aliases(folder) == [{}, {"café": "café", "bar, small": "café"}]
    with pytest.raises(InputError, match="line 1: separate the names by commas"):
        read_aliases(saved("object_alias.txt", "café;bar\n").parent)


def test_an_image_as_windows_and_macos_name_it(saved):
    image = saved(f"{APART}.jfif", "")
    assert ImageFolder(image.parent.parent)[f".\\{image.parent.name}\\café.jfif"] == image
    ((found,),) = read_boxes(saved("b.csv", "image,box\ncafé,1 2 3 4\n"), [Path(image.name)], None)
    assert found.box == (1, 2, 3, 4)


def test_word_vectors_of_any_script(saved, capsys):
    glove = Glove(saved("v.vec.gz", f"4 2\nहिन्दी 1 0\n\xa0 9 9\n{APART} 0 2\n"))
    assert glove.encode(["हिन्दी!", "Café", APART]).tolist() == [[1, 0], [0, 2], [0, 2]]
    assert "has 3 of the 4 words" in capsys.readouterr().err


def test_vectors_that_are_refused(saved, monkeypatch):
    monkeypatch.setattr("graphstore.files.LONGEST_LINE", 10)
    for name, text, message in [
        ("v.txt", "1 3\nred 1 0\n", "line 2: expected a word and 3 numbers"),
        ("v.txt", "red 1 0\n" + "x" * 11, "line 2: is over 10 characters"),
        ("v.bin", "", ".bin files are not read"),
    ]:
        with pytest.raises(InputError, match=message):
            Glove(saved(name, text))


def test_json_lines_may_be_larger_than_a_json_file(saved, monkeypatch):
    monkeypatch.setattr("pzsl.data.readers.json_files._MOST_BYTES", 200)
    record = '{"label": "a", "parent": "b"}'
    assert read_links(saved("h.jsonl", f"{record}\n" * 20)) == [Links("a", "b", "")] * 20
    with pytest.raises(InputError, match="use JSON Lines"):
        read_links(saved("h.json.gz", f"[{','.join([record] * 20)}]"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_every_exif_orientation(tmp_path, suffix):
    image = Image.fromarray(np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 14)
    for turn in range(1, 9):
        (exif := Image.Exif())[ExifTags.Base.Orientation] = turn
        image.save(file := tmp_path / f"i.{suffix}", exif=exif)
        with Image.open(file) as opened:
            expected = ImageOps.exif_transpose(opened)
        assert np.array_equal(read_image(file), expected)
        assert image_size(file) == ((2, 3) if turn > 4 else (3, 2))


def test_a_large_photo_is_read_in_silence_or_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    for width in 20, 21:
        Image.new("L", (width, 1)).save(tmp_path / f"{width}.png")
    with warnings.catch_warnings(action="error"):
        assert read_image(tmp_path / "20.png").size == (20, 1)
    with pytest.raises(InputError, match=r"21.png: has over 20 pixels"):
        read_image(tmp_path / "21.png")


HEADER = "image,subject,predicate,object"


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER},\na,man,ride,horse,a note\nb,dog,chew,bone",
        f'"Title\n# by x,"draft\n{HEADER}\na,man,ride,horse\nb,dog,chew,bone',
        f"{HEADER}\na,man,ride,horse\n# {HEADER},subject_synset\nb,dog,chew,bone",
    ],
)
def test_no_row_is_lost_in_finding_the_header(saved, text):
    assert [each.image for each in read_table(saved("t.csv", text))] == ["a", "b"]


def test_a_wider_header_further_down_is_refused(saved):
    with pytest.raises(InputError, match="line 3: has 5 fields"):
        list(read_table(saved("t.csv", f"{HEADER}\na,b,c,d\n{HEADER},subject_synset\n")))


def test_an_emoji_is_no_part_of_a_word():
    assert words_in("dog\u2764\ufe0fcat") == ["dog", "cat"]
