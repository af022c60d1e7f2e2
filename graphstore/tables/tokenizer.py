"""Cutting delimited text into fields.

Arrow's CSV reader knows neither comments nor runs of blanks, and loses count of lines.
"""

import numpy as np
from numba import njit

BLANKS = 0  # As a separator: any run of spaces and tabs.
_TAB, _LF, _CR, _SPACE, _QUOTE, _HASH, _PERCENT = b'\t\n\r "#%'


@njit(inline="always")
def _ends_line(byte: int) -> bool:
    return (byte == _LF) | (byte == _CR)


@njit(inline="always")
def _is_padding(byte: int, separator: int) -> bool:
    return byte == _SPACE or (byte == _TAB and separator != _TAB)


@njit(inline="always")
def _ends_field(byte: int, separator: int) -> bool:
    if separator == BLANKS:
        return _ends_line(byte) or _is_padding(byte, separator)
    return _ends_line(byte) or byte == separator


@njit(nogil=True, cache=True)
def _unquote(
    text: np.ndarray, at: int, separator: int, one_line: bool, out: np.ndarray, used: int
) -> tuple:
    """Copy the quoted field at `at`, and return where it ends, `out`'s use and its line breaks.

    The end is -1 if the quote never closes, and `at` if it is part of the text: `"Al" Jones`.
    Tab-separated files are often written without quoting, so there a quote that would swallow
    both a line break and a tab is text too.
    """
    i, filled, breaks, tabs = at + 1, used, 0, False
    while i < len(text):
        if text[i] == _QUOTE:
            i += 1
            if text[i] != _QUOTE:
                end = i
                while _is_padding(text[end], separator):
                    end += 1
                if _ends_field(text[i], separator) or _ends_field(text[end], separator):
                    return (i if separator == BLANKS else end), filled, breaks
                return at, used, 0
        breaks += text[i] == _CR or (text[i] == _LF and text[i - 1] != _CR)
        tabs |= text[i] == _TAB == separator
        if breaks and (one_line or tabs):
            return at, used, 0
        out[filled] = text[i]
        filled, i = filled + 1, i + 1
    return -1, used, 0


@njit(nogil=True, cache=True)
def tokenize(text: np.ndarray, separator: int, comments: bool) -> tuple:
    """Tokenize `text`, which ends with a line break, up to any quote that does not close.

    Fields are trimmed. Empty fields at the end of a row, and so blank rows, are left out.
    Returns the fields' bytes and offsets, each row's first field, its line counted from 0, whether
    it starts with a bare #, and the bytes, lines and comments that were consumed.
    """
    out, offsets = np.empty(len(text), np.uint8), np.empty(len(text) + 2, np.int64)
    starts, lines = np.empty(len(text) + 1, np.int64), np.empty(len(text), np.int64)
    hashed = np.empty(len(text), np.bool_)
    offsets[0] = starts[0] = at = line = rows = skipped = 0
    while at < len(text):
        i, fields, used, breaks = at, starts[rows], offsets[starts[rows]], 0
        last_filled = fields
        if text[i] == 0xEF and text[i + 1] == 0xBB and text[i + 2] == 0xBF:
            i += 3  # Files that `cat` has joined each keep their BOM.
        while _is_padding(text[i], separator):
            i += 1
        marked = comments and text[i] == _HASH
        after = i
        while comments and text[after] == text[i] and (marked or text[i] == _PERCENT):
            after += 1
        if after > i and (text[after] == _SPACE or _ends_line(text[after])):
            skipped += 1
            while not _ends_line(text[i]):
                i += 1
        while not _ends_line(text[i]):
            start, began = i, used
            if text[i] == _QUOTE:
                one_line = marked or separator == BLANKS
                i, used, inner = _unquote(text, i, separator, one_line, out, used)
                breaks += inner
                if i < 0:
                    break
            if i == start:
                while not _ends_field(text[np.uint64(i)], separator):
                    out[np.uint64(used)] = text[np.uint64(i)]
                    used, i = used + 1, i + 1
                while used > began and _is_padding(out[used - 1], separator):
                    used -= 1
            fields += 1
            offsets[fields] = used
            last_filled = fields if used > began else last_filled
            i += not _ends_line(text[i])
            while _is_padding(text[i], separator):
                i += 1
        if i < 0:
            break
        if last_filled > starts[rows]:
            lines[rows], hashed[rows], starts[rows + 1] = line, marked, last_filled
            rows += 1
        at = i + 1 + (text[i] == _CR and i + 1 < len(text) and text[i + 1] == _LF)
        line += 1 + breaks
    fields = starts[rows]
    per_row = starts[: rows + 1], lines[:rows], hashed[:rows]
    return out[: offsets[fields]], offsets[: fields + 1], per_row, at, line, skipped
