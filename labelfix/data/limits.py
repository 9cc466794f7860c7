"""Limits far above real use, so that a wrong or hostile file is refused before it fills memory."""

MAX_PIXELS = 170_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_CLASSES = 10_000
MAX_TABLE_BYTES = 2**30
"""Of a table in text, and of each Parquet column that is read whole, which images never are."""
MAX_CELL = 131_072
"""The csv module's own limit, which it enforces."""
MAX_LINE = 4 << 20
