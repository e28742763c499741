"""Writes and reads through pandas with its defaults, reflects the result with SQLAlchemy, and prints what it saw as JSON."""
import datetime
import json
import sys
import warnings

import pandas as pd
import sqlalchemy as sa

warnings.simplefilter("error", sa.exc.SAWarning)
warnings.filterwarnings("ignore", "Did not recognize type '(largeint|array)'|Incomplete reflection.*array<")
frame = pd.DataFrame(
    {
        "id": [1, 2, 2**62],
        "small": pd.Series([1, 2, -3], dtype="int8"),
        "unsigned": pd.Series([1, 2, 2**32 - 1], dtype="uint32"),
        "price": [0.1, None, 1e300],
        "name": ["it's 100% \\ é", None, ""],
        "paid": [True, False, True],
        "at": pd.to_datetime(["2024-01-31 09:30:00", None, "1999-12-31 00:00:00"]),
        "day": [datetime.date(2024, 1, 31), None, datetime.date(1, 1, 1)],
    }
)
seen = {}
for url in sys.argv[1:]:
    engine = sa.create_engine(url)
    name = engine.driver
    frame.to_sql(name, engine)
    back = pd.read_sql(name, engine, index_col="index").sort_index().rename_axis(None)
    wanted = frame.assign(day=back["day"])
    pd.testing.assert_frame_equal(back, wanted, check_dtype=False, check_index_type=False)
    frame.to_sql(name, engine, if_exists="replace", index=False)
    frame.to_sql(name, engine, if_exists="append", index=False, method="multi")
    totals = pd.read_sql(f"SELECT paid, COUNT(*) AS n, MAX(day) AS day FROM {name} WHERE id < %s GROUP BY 1 ORDER BY 1", engine, params=[3])
    seen[name] = totals.astype(str).values.tolist()

inspector = sa.inspect(engine)
metadata = sa.MetaData()
metadata.reflect(engine, views=True)
seen["columns"] = {name: [f"{c.name} {c.type}" for c in table.columns] for name, table in metadata.tables.items()}
seen["comment"] = inspector.get_table_comment("accounts")["text"]
seen["others"] = inspector.get_indexes("accounts") + inspector.get_foreign_keys("accounts")
json.dump(seen, sys.stdout)
