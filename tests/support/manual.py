"""The examples in the manual, and the options that make its commands quick."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
_TRAINING = "--steps 10 --encoder words.txt"
_TABLES = f"{_TRAINING} --splits 1 --workers 1"
# Of a repeated option, the last counts.
_SMALLER = {
    "pzsl graph build wordnet --closure": "--relations substance",
    "pzsl graph embed": "--encoder words.txt",
    "pzsl graph skip-gram": "--epochs 1 --dim 2",
    "pzsl bench": "--seconds 0",
    "pzsl data extract": "--weights detector.pth --short-side 32",
    "pzsl train": _TRAINING,
    "pzsl ablate": f"{_TABLES} --rows 1",
    "pzsl compare": f"{_TABLES} --rows conse",
}


def examples(page):
    """(language, text) of each block that a reader would run."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def lines_of(script):
    return [line.partition(" #")[0].strip() for line in script.replace("\\\n", "").splitlines()]


def shrunk(line):
    """The line's words, with what makes it quick."""
    more = next((options for start, options in _SMALLER.items() if line.startswith(start)), "")
    return shlex.split(f"{line} {more}")
