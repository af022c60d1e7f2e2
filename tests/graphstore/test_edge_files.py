import gzip
import json
import lzma
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from named_edges import named_edges

import graphstore
from graphstore import InputError

BODY = "007,NA\n7,café\nNA,18446744073709551616\n"
EDGES = {("007", "NA"), ("7", "café"), ("NA", "18446744073709551616")}


@pytest.fixture
def build(tmp_path):
    def run(content, name="edges.csv", **options):
        if content is not None:
            data = content.encode() if isinstance(content, str) else content
            (tmp_path / name).write_bytes(data)
        return graphstore.from_files(tmp_path / name, tmp_path / "g", overwrite=True, **options)

    return run


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        BODY.rstrip(),
        *(BODY.replace(",", separator) for separator in ["\t", ";", "|", " ", "   ", " , "]),
        "\ufeff" + BODY.replace("\n", "\r\n"),
        BODY.replace("\n", "\r"),
        BODY.replace("\n", ",\n\n,,\n"),
        BODY.replace("NA", '"NA"'),
        "# made, by hand\n#\n" + BODY.replace("\n", "\n#note\n"),
        "% sym unweighted\n" + BODY.replace(",", " "),
        "Source,TARGET\n" + BODY,
        "#FromNodeId\tToNodeId\n" + BODY.replace(",", "\t"),
        "src,dst\n" + BODY.replace("\n", "\n\ufeffsrc,dst\n", 1),
        "My graph,\n\nsrc,dst\n" + BODY,
        "src,dst\n" + BODY.replace("\n", "\nsrc,dst\n", 1),
        "to,when,from\nNA,,007\ncafé,May,7\n18446744073709551616,May,NA\n",
    ],
)
def test_an_edge_list_as_people_save_it(build, text):
    assert named_edges(build(text)) == EDGES


@pytest.mark.parametrize(
    ("text", "options", "edges"),
    [
        ("a\tlikes\tb c\n", {}, {("a", "b c", "likes")}),
        ("a b 2\na b 0.5\n", {}, {("a", "b", 2.5)}),
        ("1 2 0.5\n", {}, {("1", "2", 0.5)}),
        ("# src dst weight\n1 2 3\n", {}, {("1", "2", 3)}),
        ("paper,cites\n10,20\n", {}, {("10", "20")}),
        ("x,y\na,b\n", {"header": True}, {("a", "b")}),
        ("from,to\n", {"header": False}, {("from", "to")}),
        ("head,tail,relation\na,b,r\n", {"reverse": True}, {("a", "b", "r"), ("b", "a", "rev_r")}),
        ("1 2 3\n", {"columns": {"src": 3, "dst": 1}}, {("3", "1")}),
        ("1 2 3\n", {"columns": {"type": 2}}, {("1", "3", "2")}),
        ("X,Y,w\na,b,?\n", {"columns": {"src": "y", "dst": "X", "weight": "none"}}, {("b", "a")}),
        ("#a,#b\n", {"comments": False}, {("#a", "#b")}),
        ('"Al" Jones\t5" disk\n', {}, {('"Al" Jones', '5" disk')}),
        ("node1,node2\nnode2,node3\n", {}, {("node1", "node2"), ("node2", "node3")}),
        ("node1,node2\nx,y\n", {}, {("x", "y")}),
        ("l,r\na,b\nstart,end\n", {"header": True}, {("a", "b"), ("start", "end")}),
        (",x,y\n0,a,b\n", {"header": True}, {("a", "b")}),
        ('src\tdst\tnote\na\tb\t"Heroes\nb\tc\t12"\n', {}, {("a", "b"), ("b", "c")}),
        ("a,b:c\n", {"separator": ":"}, {("a,b", "c")}),
    ],
)
def test_columns(build, text, options, edges):
    assert named_edges(build(text, **options)) == edges


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (BODY + "# note\n\nlonely\n", {}, "line 6: has 1 field"),
        (BODY + "a,b,c\n", {}, "line 4: has 3 field"),
        ("lonely\n" + BODY, {}, "line 1: has 1 field"),
        ("src,dst\na,b\n,c\n", {}, "line 3: column 'src' is empty"),
        ("src,dst,weight\na,b,1\na,b\n", {}, "line 3: column 'weight' is empty"),
        ("src;dst;weight\na;b;0,5\n", {}, "line 2: column 'weight' '0,5' is not a number"),
        ("src,dst,weight\na,b,nan\n", {}, "line 2: .* not a finite"),
        (BODY + 'a,"b\nc,d\n', {}, "line 4: a quote is never closed"),
        (BODY + 'a,"b\nc,d"\n', {}, "line 4: .* runs over several lines"),
        (BODY + "#tag,b\n", {}, "line 4: could be a comment or a name"),
        (BODY + '#tag,"Paris, France"\n', {}, "line 4: could be a comment"),
        (BODY + "##ing,play\n", {}, "line 4: could be a comment"),
        ("src,dst,note\n#tag,b,\n", {}, "line 2: could be a comment"),
        ("user1,user2\nuser3,user4\n", {}, "line 1: could be a header or data"),
        ("Smith, J|Doe, J\n", {}, "could be separated by ',' or '\\|'"),
        ("src,dst\n", {}, "holds no edges"),
        ("a,b\nhead,tail\n", {}, "line 2: reads like a header"),
        (BODY.encode("latin-1"), {}, "line 2: is not UTF-8"),
        (BODY.encode("utf-16"), {}, "line 1: is not UTF-8"),
        ("1 2 3\n", {}, "cannot tell what its 3 columns are"),
        ("a b r\nb c r\nc a r\n", {}, "cannot tell what its 3 columns are"),
        ("0 1\n1 5\n", {"num_nodes": 5}, "line 2: column 2 '5' is not an id from 0 to 4"),
        ("src,dst\na,b\n", {"columns": {"src": 3}}, "--src 3 is not one of its columns"),
        ("# nothing\n", {}, "holds no edges"),
        pytest.param(b"a," + b"x" * (1 << 24), {}, "line 1: the row is over", id="long"),
        pytest.param("1," * 65_537, {}, "line 1: has over 65,536 fields", id="wide"),
        pytest.param("a,b," + "1" * 50_000 + "x,d", {}, "cannot tell", id="digits"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(build, tmp_path, text, options, message):
    with pytest.raises(InputError, match=f"edges.csv[:,] {message}"):
        build(text, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["edges.csv"]


def test_integer_ids_sort_by_value_and_dense_ones_are_kept(build):
    sparse = build("10 9\n18446744073709551615 9\n")
    assert sparse.names([0, 1, 2]) == ["9", "10", "18446744073709551615"]
    assert sparse.ids([10, "9"]).tolist() == [1, 0]
    dense = build("".join(f"{i} {i + 1}\n" for i in range(12)))
    assert dense.neighbors(11).tolist() == dense.ids(["10"]).tolist() == [10]
    assert build("3 5\n", num_nodes=9).neighbors(5).tolist() == [3]


def test_every_format_gives_the_same_store(tmp_path):
    pairs = np.random.default_rng(0).integers(4000, size=(30_000, 2)) * 10**12
    text = "".join(f"{a}\t{b}\n" for a, b in pairs)
    (tmp_path / "a.tsv").write_text(text)
    (tmp_path / "a.TSV.GZ").write_bytes(gzip.compress(text.encode()))
    np.save(tmp_path / "rows.npy", pairs)
    np.save(tmp_path / "columns.npy", pairs.T.astype(">u8", order="C"))
    np.savez_compressed(tmp_path / "a.npz", dst=pairs[:, 1], src=pairs[:, 0])
    np.savez(tmp_path / "b.npz", edge_index=pairs.T)
    (tmp_path / "many parts").mkdir()
    for i, part in enumerate(np.array_split(pairs[::-1], 3)):
        table = pa.table({"target": part[:, 1], "source": part[:, 0]})
        pq.write_table(table, tmp_path / f"many parts/_{i}.parquet")
    (tmp_path / "many parts/_SUCCESS").write_text("no table")
    stores = [
        graphstore.from_files(file, tmp_path / f"{file.name}-{memory}", memory=memory)
        for file in sorted(tmp_path.iterdir())
        for memory in ("2GB", "1MB")
    ]
    assert len(stores) == 14 and len({store.fingerprint for store in stores}) == 1
    assert named_edges(stores[0]) == {(str(a), str(b)) for a, b in pairs}


def test_a_last_suffix_names_the_compression(build, tmp_path):
    assert named_edges(build(lzma.compress(f"\ufeff{BODY}".encode()), "e.csv.xz")) == EDGES
    table = pa.table({"src": ["a"], "dst": ["b"]})
    pq.write_table(table, tmp_path / "e.parquet.gzip", compression="gzip")
    assert named_edges(build(None, "e.parquet.gzip")) == {("a", "b")}


def test_a_node_that_only_a_table_of_text_has_is_named(build, tmp_path, capsys):
    (tmp_path / "t.csv").write_text("id,text\n7,seven\nTotal,1\n")
    build(BODY, text=tmp_path / "t.csv")
    assert "1 node(s) without edges added, such as 'Total'" in capsys.readouterr().err


def test_damaged_binary_files_are_named(build, tmp_path):
    pq.write_table(pa.table({"src": [1, None], "dst": [2, 3]}), tmp_path / "n.parquet")
    np.savez(tmp_path / "triples.npz", triples=np.arange(30).reshape(10, 3))
    np.save(tmp_path / "pickled.npy", np.array([[1, "a"]] * 3, object))
    np.save(tmp_path / "flat.npy", np.arange(9)[None])
    plain = {"compression": "none", "write_statistics": False, "write_page_checksum": True}
    pq.write_table(pa.table({"src": ["sound"], "dst": ["b"]}), tmp_path / "c.parquet", **plain)
    for name, content, message in [
        ("c.parquet", (tmp_path / "c.parquet").read_bytes().replace(b"sound", b"round"), "CRC"),
        ("flat.npy", None, r"has shape \(1, 9\)"),
        ("x.npy", b"\x93NUMPY\1\0\4\0{((\n", "no whole array"),
        ("x.csv.xz", lzma.compress(BODY.encode())[:-9], "cannot be read"),
        ("x.ndjson", b'{"src":"a","dst":"b"}', "files are not read"),
        ("x.nt", b'<a:s> <a:p> <a:o> .\n<a:s> <a:p> "' + b"x" * (1 << 24), "2: has a term of over"),
        ("n.parquet", None, "row 2: column 'src' is empty"),
        ("pickled.npy", None, "no whole array"),
        ("triples.npz", None, "cannot tell what its 3 columns are"),
        ("x.parquet", b"nonsense", "cannot be read as Parquet"),
        ("x.csv.gz", gzip.compress(BODY.encode() * 999)[:-30], "cannot be read"),
        ("x.nt", b"<a:s> <a:p> <a:o> .\n<a:s> <a:p> .\n", "line 2"),
    ]:
        with pytest.raises(InputError, match=f"{name}.* {message}"):
            build(content, name)


def test_a_header_in_only_one_part_cannot_reverse_the_others(tmp_path):
    (tmp_path / "1.csv").write_text("target,source\nb,a\n")
    (tmp_path / "2.csv").write_text("c,b\n")
    with pytest.raises(InputError, match="only one of it and"):
        graphstore.from_files([tmp_path / "1.csv", tmp_path / "2.csv"], tmp_path / "g")


def test_blank_nodes_of_different_files_stay_apart(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.nt").write_text(f'_:x <p:name> "{name}"@en .\n<n:1> <p:is> _:x .\n')
    graph = graphstore.from_files([tmp_path / "a.nt", tmp_path / "b.nt"], tmp_path / "g")
    assert (graph.num_nodes, graph.num_edges, graph.edge_types) == (5, 4, ["p:is", "p:name"])
    assert graph.names(graph.neighbors(graph.ids(['"a"@en'])[0]))[0].startswith("_:x")


def test_the_command_reports_what_it_merged(pzsl, tmp_path):
    (tmp_path / "e.txt").write_text("a b 1\na b 2\n")
    store = tmp_path / "g"
    output = pzsl("graph", "build", tmp_path / "e.txt", "--out", store, "--weight", 3, "--compress")
    assert output.endswith("2 nodes, 1 edges, 1 duplicates merged\n")
    assert pzsl("graph", "neighbors", store, "b") == "a\n"
    assert json.loads(pzsl("graph", "info", store, "--json"))["weighted"]
    with pytest.raises(SystemExit, match="--closure does not apply"):
        pzsl("graph", "build", tmp_path / "e.txt", "--out", store, "--closure", 2)


@pytest.mark.parametrize(
    ("file", "count", "edge"),
    [
        ("cora/cora.cites", 5429, lambda f: (f[0], f[1])),
        ("codex-s/train.txt", 32_888, lambda f: (f[0], f[2], f[1])),
        ("wn18rr/train.txt", 86_835, lambda f: (f[0], f[2], f[1])),
        (
            "conceptnet/assertions.csv",
            764,
            lambda f: (f[2], f[3], f[1], float(np.float32(json.loads(f[4])["weight"]))),
        ),
    ],
)
def test_real_graphs(real_data, tmp_path, file, count, edge):
    expected = {edge(line.split("\t")) for line in (real_data / file).read_text().splitlines()}
    graph = graphstore.from_files(real_data / file, tmp_path)
    assert named_edges(graph) == expected
    assert (graph.num_edges, graph.num_nodes) == (count, len({n for e in expected for n in e[:2]}))


def test_the_w3c_n_triples_suite(real_data, build):
    suite = real_data / "ntriples-w3c"
    pattern = r"rdft:TestNTriples(Positive|Negative)Syntax\s*;.*?mf:action\s*<(.*?)>"
    cases = re.findall(pattern, (suite / "manifest.ttl").read_text(), re.DOTALL)
    assert [kind for kind, _ in cases].count("Positive") == 41 and len(cases) == 70
    for kind, name in cases:
        content = (suite / name).read_bytes()
        if kind == "Negative":
            with pytest.raises(InputError, match=f"{name}, line [12]: "):
                build(content, name)
        else:
            graph = build(content, name)
            triples = re.findall(rb"(?m)^[ \t]*[<_]", content)
            assert graph.num_edges + graph.duplicates_merged == len(triples), name


def test_triple_terms_may_nest_only_so_deep(tmp_path):
    def build(depth):
        nested = "<a:s> <a:p> " + "<<( <a:s> <a:p> " * depth + "<a:o>" + " )>>" * depth + " .\n"
        (tmp_path / "g.nt").write_text("<a:s> <a:p> <a:o> .\n" + nested * 2)
        return graphstore.from_files(tmp_path / "g.nt", tmp_path / str(depth))

    assert build(1000).num_edges == 2
    with pytest.raises(graphstore.InputError, match="line 2: nests over 1,000"):
        build(100_000)
