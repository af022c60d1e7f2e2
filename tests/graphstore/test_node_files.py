import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphstore
from graphstore import InputError


@pytest.fixture
def build(tmp_path):
    def run(edges="b a\nc b\n", text=None, **features):
        def file(name, content):
            if not isinstance(content, str):
                return content
            (tmp_path / name).write_text(content)
            return tmp_path / name

        files = {name: file(f"{name}.csv", content) for name, content in features.items()}
        arguments = file("edges.txt", edges), tmp_path / "g"
        return graphstore.from_files(*arguments, text=file("text.csv", text), features=files)

    return run


@pytest.mark.parametrize(
    "text",
    [
        'id,text\nc,"one, ""two""\nthree"\nlone,é\nb,\n',
        'c\t"one, ""two""\nthree"\nlone\té\n',
        ',name,text\n0,c,"one, ""two""\nthree"\n1,lone,é\n',
        'text,id\n"one, ""two""\nthree",c\né,lone\n',
        'Nodes\nName;Year;Description\nlone;1;é\nc;2;"one, ""two""\nthree"\n',
    ],
)
def test_text_from_a_table(build, text):
    graph = build(text=text)
    assert graph.texts(graph.ids(["a", "b", "c", "lone"])) == ["a", "b", 'one, "two"\nthree', "é"]


@pytest.mark.parametrize("header", ["", "id,f1,f2\n", ",0,1\n"])
def test_a_node_without_a_row_of_features_is_an_error_to_read(build, header):
    graph = build(x=header + "c,1,2.5\na,-3,0\n")
    assert graph.features("x")[graph.ids(["a", "c"])].tolist() == [[-3, 0], [1, 2.5]]
    assert graph.features("x").known([0, 1, 2]).tolist() == [True, False, True]
    with pytest.raises(InputError, match="no row for node 1"):
        graph.features("x")[:]


def test_half_precision_lists_from_parquet(build, tmp_path):
    rows = np.arange(6, dtype=np.float16)
    table = pa.table({"vector": pa.FixedSizeListArray.from_arrays(rows, 2), "id": ["c", "b", "a"]})
    pq.write_table(table, tmp_path / "x.parquet")
    features = build(x=tmp_path / "x.parquet").features("x")
    assert features.dtype == np.float16 and features[:].tolist() == [[4, 5], [2, 3], [0, 1]]


def test_row_i_of_an_array_is_node_i(build, tmp_path):
    rows = np.random.default_rng(0).random((5, 2, 3)).astype(np.float16)
    np.save(tmp_path / "x.npy", np.asfortranarray(rows))
    np.save(tmp_path / "text.npy", np.array(list("vwxyz")))
    graph = build("1 3\n", text=tmp_path / "text.npy", x=tmp_path / "x.npy")
    assert np.array_equal(graph.features("x")[:], rows)
    assert graph.texts(graph.neighbors(3)) == ["w"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x": "a,1\nb,2\na,3\n"}, "x.csv, line 3: column 1 'a' already has a row"),
        ({"x": "id,f\na,1\nb,two\n"}, "x.csv, line 3: column 'f' 'two' is not a number"),
        ({"x": "a,1,2\nb,3,4\nc,5\n"}, "x.csv, line 3: has 2 field"),
        ({"x": "id,f\n1,1\n2,2\n"}, "x.csv: column 'id' has no node of the edges"),
        ({"text": "thing,blurb\na,words\n"}, "text.csv, line 1: could be a header"),
    ],
)
def test_bad_tables(build, tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        build(**files)
    assert not (tmp_path / "g").exists()
