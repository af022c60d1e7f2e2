import json
import zipfile

import pytest

from graphstore import InputError
from pzsl.data.readers.sources import open_source
from pzsl.data.triplet import Label, Skipped, Triplet

CLEAN = "image_id,subject,predicate,object\n007,man,sits on,café chair\n8,NA,has,hat\n"
BOXED = "image,subject,predicate,object," + ",".join(
    f"{role}_{corner}" for role in ("subject", "object") for corner in ("x1", "y1", "x2", "y2")
)


def triplets(path, box_format=None):
    return list(open_source(path, box_format).triplets)


def read(tmp_path, text, encoding="utf-8", name="t.csv", box_format=None):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return triplets(tmp_path / name, box_format)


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
        "# " + CLEAN,
        "# image, subject, predicate, and so on\n" + CLEAN + "# 9,man,has,hat\n",
        CLEAN.replace("8,", "\ufeffimage_id,subject,predicate,object\n8,"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("man", '"man" '),
        '"note, long",' + CLEAN.replace("\n", "\nn,", 2),
        pytest.param(CLEAN.replace("\n", ",mask\n", 1)[:-1] + "," + "1" * 200_000, id="mask"),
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
        pytest.param(CLEAN + "9,a,b," + "x" * 4097, "line 4: object is over 4,096", id="long"),
        ("# image, subject, object\n", "line 1: the header lacks the column predicate"),
    ],
)
def test_a_bad_table_names_the_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"t.csv.* {message}"):
        read(tmp_path, text)


def test_quotes_inside_a_cell_are_text(tmp_path):
    text = 'image\tsubject\tpredicate\tobject\n1\t"Al" Jones\thas\t5" disk\n'
    assert read(tmp_path, text) == [Triplet("1", *map(Label, ['"al" jones', "has", '5" disk']))]


def test_only_the_comments_among_the_rows_are_counted(tmp_path, capsys):
    assert len(read(tmp_path, f"# title\n{CLEAN}# 9,man,has,hat\n")) == 2
    assert ": 1 comment line(s) skipped" in capsys.readouterr().err


def test_ignored_columns_are_named(tmp_path, capsys):
    (found,) = read(tmp_path, "path,image_id,subject,predicate,object,subj_x1\na,7,b,c,d,1")
    assert found.image == "7" and "ignored 'path', 'subj_x1'" in capsys.readouterr().err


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
    assert triplets(vrd_folder(tmp_path)) == [Triplet("a.jpg", *labels, boxes)]


@pytest.mark.parametrize("change", [{"predicate": -1}, {"object": {"category": 0, "bbox": [1]}}])
def test_a_bad_vrd_relation_names_its_image(tmp_path, change):
    with pytest.raises(InputError, match=r"annotations_train.json.*a.jpg"):
        triplets(vrd_folder(tmp_path, **change))


RIDE = Triplet("1", *map(Label, ["man", "ride", "bike"]), ((10, 20, 40, 80), (0, 50, 60, 90)))
WORDS = {"image_id": 1, "subject": "man", "predicate": "ride", "object": "bike"}
FORMATS = {
    "xyxy": ([10, 20, 40, 80], [0, 50, 60, 90]),
    "xywh": ([10, 20, 30, 60], [0, 50, 60, 40]),
    "cxcywh": ([25, 50, 30, 60], [30, 70, 60, 40]),
    "yyxx": ([20, 80, 10, 40], [50, 90, 0, 60]),
}


@pytest.mark.parametrize("box_format", FORMATS)
def test_each_box_format_in_each_kind_of_file(tmp_path, box_format):
    first, second = FORMATS[box_format]
    flat = WORDS | {"subject_box": first, "object_box": second}
    nested = WORDS | {"subject": {"name": "man", "bbox": first}}
    nested["object"] = {"name": "bike", "bbox": second}
    files = {
        "t.jsonl": "\ufeff\r\n" + json.dumps(flat) + "\r\n\r\n",
        "nested.jsonl": json.dumps(nested),
        "t.json": "\ufeff" + json.dumps([flat], indent=1),
        "list.jsonl": json.dumps([flat]),
        "t.tsv": "\t".join(flat) + "\n" + "\t".join(map(str, flat.values())),
    }
    for name, text in files.items():
        assert read(tmp_path, text, name=name, box_format=box_format) == [RIDE]
        with pytest.raises(InputError, match=f"{name}, .*box needs --box-format"):
            triplets(tmp_path / name)


def test_column_names_state_the_box_format(tmp_path):
    text = BOXED.replace("x1", "x").replace("y1", "y").replace("x2", "w").replace("y2", "h")
    assert read(tmp_path, text + "\n1,man,ride,bike,10,20,30,60,0,50,60,40") == [RIDE]
    with pytest.raises(InputError, match="are xywh, but --box-format is xyxy"):
        triplets(tmp_path / "t.csv", "xyxy")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{'image': 1}", "not JSON"),
        ('{"score": NaN}', "not JSON: .* at 'NaN}'"),
        ('{"data": []}', r"image is missing; its fields are \['data'\]"),
        ("[1, 2]", "image is missing"),
        (json.dumps(WORDS | {"predicate": ["on", "ride"]}), "predicate holds several values"),
        (json.dumps(WORDS), "either every subject and object has a box"),
        (json.dumps(WORDS | {"subject_box": [1, 2, 3]}), "subject_box is .* not four numbers"),
        pytest.param("[" * 100_000, "is nested too deeply", id="deep"),
    ],
)
def test_a_bad_json_line_is_named(tmp_path, line, message):
    good = json.dumps(
        WORDS | dict(zip(["subject_box", "object_box"], FORMATS["xyxy"], strict=True))
    )
    with pytest.raises(InputError, match=f"t.jsonl, line 2: {message}"):
        read(tmp_path, f"{good}\n{line}", name="t.jsonl", box_format="xyxy")


def test_a_datasets_words_do_not_make_a_file_that_dataset(tmp_path):
    record = WORDS | {"object": "relationships", "category": 1}
    assert read(tmp_path, json.dumps(record), name="t.json")[0].object == Label("relationships")


def test_vrd_may_open_with_many_images_that_have_no_relations(tmp_path):
    file = vrd_folder(tmp_path) / "annotations_train.json"
    file.write_text(json.dumps({f"{i}.jpg": [] for i in range(500)} | json.loads(file.read_text())))
    assert [each.image for each in triplets(tmp_path)] == ["a.jpg"]


def genome(**changes):
    man = {"object_id": 1, "names": ["Man"], "synsets": [], "x": 10, "y": 20, "w": 30, "h": 60}
    synsets = ["road.n.01", "bike.n.02"]
    bike = {
        "object_id": 2,
        "name": "bike on road",
        "synsets": synsets,
        "x": 0,
        "y": 50,
        "w": 60,
        "h": 40,
    }
    ride = {"subject": man, "predicate": "RIDES ", "object": bike, "synsets": ["ride.v.01"]}
    others = [ride | {"synsets": []}, ride | {"object": man | {"x": 300}}]
    return json.dumps([{"relationships": [ride | changes, *others], "image_id": 1}])


def test_visual_genome_zipped_or_not(tmp_path):
    bike = Label("bike on road", "bike.n.02")
    expected = [
        RIDE._replace(predicate=Label("rides", "ride.v.01"), object=bike),
        RIDE._replace(predicate=Label("rides", ""), object=bike),
        Skipped("relates an object to itself"),
    ]
    with zipfile.ZipFile(tmp_path / "relationships.json.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._relationships.json", "junk")
        archive.writestr("relationships.json", genome())
    assert triplets(tmp_path) == expected
    assert read(tmp_path, "\ufeff" + genome(), name="relationships.json") == expected
    (tmp_path / "relationships_v1_2.json").write_text(genome())
    with pytest.raises(InputError, match="name one of them"):
        triplets(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.json", genome()[:-30], "not JSON.*truncated"),
        ("r.json", genome(subject={"x": 1}), r"entry 1: .*`y`.*relationships\[0\].subject"),
        ("r.json", genome(predicate="x" * 4097), "entry 1: .*length <= 4096"),
        ("r.zip", genome(), "cannot be unzipped"),
    ],
    ids=["cut short", "no y", "long", "no zip"],
)
def test_a_bad_visual_genome_file_is_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, text, name=name)


def test_hico_det(tmp_path):
    person, bike = FORMATS["xyxy"]
    pairs = {"boxes_h": [person] * 2, "boxes_o": [bike] * 2, "verb": [1, 0], "object": [0, 0]}
    names = {
        "rare": [],
        "filenames": ["1"],
        "objects": ["bike"],
        "verbs": ["no_interaction", "sit_on"],
    }
    assert read(tmp_path, json.dumps(names | {"annotation": [pairs]}), name="h.json") == [
        RIDE._replace(subject=Label("person"), predicate=Label("sit on")),
        Skipped("no interaction"),
    ]
    with pytest.raises(InputError, match=r"h.json, image 1: no verb -1"):
        bad = {"annotation": [pairs | {"verb": [-1, 0]}], **names}
        read(tmp_path, json.dumps(bad), name="h.json")
