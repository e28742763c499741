"""Prints tables of a REST catalog as JSON. Arguments: the catalog's properties and the requests, both as JSON."""

import base64
import decimal
import json
import math
import sys

import pyarrow as pa
from pyiceberg.catalog import load_catalog
from pyiceberg.expressions import EqualTo, IsNull


def plain(value):
    if isinstance(value, dict):
        return {name: plain(member) for name, member in value.items()}
    if isinstance(value, list):
        return [plain(member) for member in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    return value if value is None or isinstance(value, bool) else str(value)


def values_of(column, temporal_type):
    """Python's dates lack the year 0."""
    if pa.types.is_temporal(column.type):
        column = column.cast(temporal_type)
    return column.to_pylist(maps_as_pydicts="strict")


def check_bounds(table, rows):
    """A filter finds each column's extremes and NULLs, and the bounds spare it some files."""
    for field in table.schema().fields:
        if not field.field_type.is_primitive:
            continue
        column = rows[field.name]
        values = values_of(column, pa.int32() if pa.types.is_date(column.type) else pa.int64())
        # PyIceberg's filters match no infinity.
        present = [value for value in values if value not in (None, math.inf, -math.inf) and value == value]
        for wanted in (min(present), max(present), None):
            test = IsNull(field.name) if wanted is None else EqualTo(field.name, wanted)
            found = table.scan(row_filter=test, selected_fields=(field.name,)).to_arrow()
            assert found.num_rows == values.count(wanted), test
    assert list(table.scan(row_filter=EqualTo("id", 2_000_000)).plan_files()) == []


def read(catalog, request):
    table = catalog.load_table((request["database"], request["name"]))
    rows = table.scan(snapshot_id=request.get("version")).to_arrow()
    if request.get("checksBounds"):
        check_bounds(table, rows)
    return [plain(list(row)) for row in zip(*(values_of(column, pa.string()) for column in rows.columns))]


catalog = load_catalog("bulkhead", **json.loads(sys.argv[1]))
print(json.dumps([read(catalog, request) for request in json.loads(sys.argv[2])]))
