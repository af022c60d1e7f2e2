import csv
import io
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphstore import InputError
from graphstore.sources.name_table import NameTable
from graphstore.tables import blocks

cells = st.text('ab é,;\t"\n\r#', min_size=1, max_size=5).filter(lambda c: c == c.strip())


def read(data, dialect, block_bytes):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", block_bytes)
        (path := Path(folder) / "t").write_bytes(data)
        return [
            (line, block.row(i))
            for block in blocks.read_blocks(path, dialect)
            for i, line in enumerate(block.lines)
        ]


@settings(max_examples=150)
@given(
    st.lists(st.lists(cells, min_size=1, max_size=3), max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 30),
)
def test_rows_and_lines_are_those_that_python_wrote(rows, separator, quoting, ending, block_bytes):
    if separator == "\t":  # There, a quote round both a tab and a line break is text.
        rows = [
            [cell.replace("\t", "") if len(cell.splitlines()) > 1 else cell for cell in row]
            for row in rows
        ]
    text, expected = "", []
    for row in rows:
        expected.append((len(text.splitlines()) + 1, row))
        csv.writer(out := io.StringIO(), delimiter=separator, quoting=quoting).writerow(row)
        text += out.getvalue().removesuffix("\r\n") + ending
    dialect = blocks.Dialect(ord(separator), comments=False)
    assert read(text.encode(), dialect, block_bytes) == expected


@settings(max_examples=200)
@given(st.text('a ,\t"\n\r#%', max_size=14), st.sampled_from([0, 9, 44]), st.integers(1, 5))
def test_the_size_of_blocks_changes_nothing(text, separator, block_bytes):
    def outcome(size):
        try:
            return read(text.encode(), blocks.Dialect(separator), size)
        except InputError as error:
            return str(error).partition(", ")[2]

    assert outcome(block_bytes) == outcome(1000)


@given(st.lists(st.lists(st.text("abé", max_size=4), max_size=40), max_size=6))
def test_names_are_numbered_as_a_dict_would(batches):
    table, numbers = NameTable(), {}
    for batch in batches:
        expected = [numbers.setdefault(name, len(numbers)) for name in batch]
        assert table.add(pa.array(batch, pa.string())).tolist() == expected
    assert table.names().to_pylist() == list(numbers)
