import json

import pytest

from graphstore import InputError
from pzsl.data.table import read_table
from pzsl.data.triplet import Label, Triplet
from pzsl.data.vrd import read_vrd

CLEAN = "image_id,subject,predicate,object\n007,man,sits on,café chair\n8,NA,has,hat\n"
BOXED = "image,subject,predicate,object," + ",".join(
    f"{role}_{corner}" for role in ("subject", "object") for corner in ("x1", "y1", "x2", "y2")
)


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return list(read_table(tmp_path / "t.csv"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.upper().replace("IMAGE_ID", "Image ID"),
        CLEAN.replace("man", '"man"').replace("subject", '"subject"'),
        "Triplets, May\n\n" + CLEAN,
        CLEAN.replace("8,", "image_id,subject,predicate,object\n8,"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == [
        Triplet("007", Label("man"), Label("sits on"), Label("café chair")),
        Triplet("8", Label("na"), Label("has"), Label("hat")),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3", "no header"),
        ("subject,predicate,object\n", "line 1: the header lacks the column image"),
        ("title\n" + CLEAN + "9,man,has", "line 5: object is empty"),
        (CLEAN + "9,man,has,red,hat", "line 4: has 5 fields"),
        (CLEAN + '9,"man,has,hat\n10,man,has,hat', "line 4: .*quote"),
        (CLEAN + '9,"man,has,hat\n10,man",has,hat', "line 4: .*quote"),
        (BOXED + "\n1,a,b,c,0,0,1,1,0,0,nan,1", "line 2: object_x2 is 'nan'"),
        (BOXED + "\n1,a,b,c,50,50,10,10,0,0,1,1", "line 2: .*corners, not sizes"),
        pytest.param("x" * (1 << 21), "line 1: is over", id="long"),
    ],
)
def test_a_bad_table_names_the_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"t.csv.* {message}"):
        read(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        read(tmp_path, CLEAN, "utf-16")


def vrd_folder(folder, **changes):
    relation = {
        "subject": {"category": 0, "bbox": [1, 2, 3, 4]},
        "predicate": 0,
        "object": {"category": 1, "bbox": [5, 6, 7, 8]},
    }
    (folder / "objects.json").write_text('["person", "bike"]')
    (folder / "predicates.json").write_text('["ride"]')
    (folder / "annotations_train.json").write_text(json.dumps({"a.jpg": [relation | changes]}))
    return folder


def test_vrd_boxes_are_ymin_ymax_xmin_xmax(tmp_path):
    labels, boxes = map(Label, ["person", "ride", "bike"]), ((3, 1, 4, 2), (7, 5, 8, 6))
    assert list(read_vrd(vrd_folder(tmp_path))) == [Triplet("a.jpg", *labels, boxes)]


@pytest.mark.parametrize("change", [{"predicate": -1}, {"object": {"category": 0, "bbox": [1]}}])
def test_a_bad_vrd_relation_names_its_image(tmp_path, change):
    with pytest.raises(InputError, match=r"annotations_train.json.*a.jpg"):
        list(read_vrd(vrd_folder(tmp_path, **change)))
