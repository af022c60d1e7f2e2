"""From annotation files to a zero-shot split."""
