"""Writes the tables of test/external/lake.test.ts with PyIceberg. Its arguments are the catalog's properties, as JSON, and a location."""
import datetime as dt
import decimal
import json
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.typedef import Record
from pyiceberg.types import DateType, DoubleType, ListType, LongType, NestedField, StringType, StructType

catalog = RestCatalog("lake", **json.loads(sys.argv[1]))


def create(name, schema, **options):
    return catalog.create_table(f"d.{name}", schema, location=f"{sys.argv[2]}/{name}", **options)


def write_plain(table, name, rows):
    """A file with no field ids. Gives its path and size."""
    output = table.io.new_output(f"{table.location()}/{name}.parquet")
    with output.create() as stream:
        pq.write_table(rows, stream)
    return output.location, len(output)


kinds = pa.table({
    "flag": [True, None],
    "ratio": [float("nan"), 1.5],
    "price": pa.array([decimal.Decimal("-12.34"), None], pa.decimal128(9, 2)),
    "clock": [dt.time(23, 59, 59, 999999), None],
    "instant": pa.array([dt.datetime(2024, 7, 1, 12, tzinfo=dt.timezone.utc), None], pa.timestamp("us", "UTC")),
    "code": pa.array([b"ab", None], pa.binary(2)),
    "key": pa.array([uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7").bytes, None], pa.uuid()),
    "scores": pa.array([[("a", [1, None])], None], pa.map_(pa.string(), pa.list_(pa.int32()))),
})
create("kinds", kinds.schema, properties={"format-version": "1"}).append(kinds)

point = pa.struct([("gone", pa.string()), ("x", pa.int32()), ("y", pa.float32())])
before = pa.table({"id": [1], "a": ["a1"], "b": ["b1"], "points": pa.array([[{"x": 1, "y": 0.1, "gone": "old"}]], pa.list_(point))})
evolved = create("evolved", before.schema)
evolved.append(before)
evolved.manage_snapshots().create_tag(evolved.current_snapshot().snapshot_id, "first").create_branch(
    evolved.current_snapshot().snapshot_id, "side").commit()
evolved.update_schema().rename_column("a", "c").rename_column("points.element.x", "z").delete_column("points.element.gone").commit()
evolved.update_schema().rename_column("b", "a").add_column(("points", "element", "gone"), StringType()).commit()
evolved.update_schema().update_column("points.element.y", DoubleType()).add_column("b", StringType()).commit()
after = [{"id": 2, "c": "c2", "a": "a2", "b": "b2", "points": [{"z": 2, "y": 2.5, "gone": "new"}]}]
evolved.append(pa.Table.from_pylist(after, evolved.schema().as_arrow()))

# As a table that has come from Hive: no field ids, and the partition's column is in no file.
schema = Schema(
    NestedField(1, "id", LongType()),
    NestedField(2, "owner", StructType(NestedField(4, "name", StringType()), NestedField(5, "tags", ListType(6, StringType(), False)))),
    NestedField(3, "day", DateType()),
)
adopted = create("adopted", schema, partition_spec=PartitionSpec(PartitionField(3, 1000, IdentityTransform(), "day")))
with adopted.transaction() as change:
    change.set_properties({"schema.name-mapping.default": adopted.schema().name_mapping.model_dump_json()})
    with change.update_snapshot().fast_append() as snapshot:
        for number, day in enumerate([19723, None]):
            rows = pa.table({"owner": [{"tags": ["t"], "name": f"n{number}"}], "id": pa.array([number], pa.int16())})
            path, size = write_plain(adopted, number, rows)
            snapshot.append_data_file(DataFile.from_args(
                content=DataFileContent.DATA, file_path=path, file_format=FileFormat.PARQUET, partition=Record(day),
                record_count=1, file_size_in_bytes=size, spec_id=0))
adopted.update_schema().rename_column("id", "number").rename_column("owner.name", "label").commit()

rewritten = create("rewritten", pa.schema([("id", pa.int64())]), properties={"write.parquet.row-group-limit": "100"})
rewritten.append(pa.table({"id": range(1000)}))
rewritten.delete("id >= 500 and id < 600")
