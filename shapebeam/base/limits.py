"""The largest input that is read. docs/inputs.md states these."""

MEMBER_BYTES = 1 << 30
SIDECAR_BYTES = 1 << 20
OUTLINE_BYTES = 64 << 20
CATALOGUE_BYTES = 256 << 20
CELLS = 50_000_000
"""In a table of outlines or a catalogue."""
OBJECTS = 200_000
"""Outlines in a file, or annotations of a picture."""
CURVES = 1000
"""Of one outline."""
PIXELS = 300_000_000
PAGES = 10_000
NESTING = 4
EXPANSION = 2000
"""How many times its own size an archive may unpack to, beyond the size of one largest member."""
