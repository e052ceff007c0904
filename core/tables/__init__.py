"""CSV tables of any kind. What the columns of a survey mean is the business of `core.files`."""

from wideep.core.tables.reading import Table, parse_table, read_table
from wideep.core.tables.writing import append_rows, csv_bytes, write_table

__all__ = ["Table", "append_rows", "csv_bytes", "parse_table", "read_table", "write_table"]
