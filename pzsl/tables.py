"""Tables, for a terminal and for a page."""

from typing import NamedTuple


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    # So many columns hold words. The rest hold numbers.
    worded: int = 1

    def __str__(self) -> str:
        """Markdown that is also aligned as plain text."""
        lines = [list(map(_inert, row)) for row in (self.header, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        aligns = ["<" if i < self.worded else ">" for i in range(len(widths))]
        forms = [f"{align}{width}" for align, width in zip(aligns, widths, strict=True)]
        rows = (" | ".join(map(format, line, forms)) for line in lines)
        return "\n".join([self.title, "", *(f"| {row} |" for row in rows)])


def printable(value: object) -> str:
    """Other people's text may hold line breaks, or a terminal's control codes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def _inert(cell: str) -> str:
    return printable(cell).replace("|", r"\|")
