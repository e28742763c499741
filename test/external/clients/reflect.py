"""Uses a server through SQLAlchemy and PyMySQL, and prints what it saw as JSON."""
import datetime
import decimal
import json
import sys
import warnings

import sqlalchemy as sa

warnings.simplefilter("error", sa.exc.SAWarning)
engine = sa.create_engine(sys.argv[1])
inspector = sa.inspect(engine)
metadata = sa.MetaData()
metadata.reflect(engine, views=True)
orders = metadata.tables["orders"]

with engine.begin() as connection:
    row = {"id": 3, "region": "it's \\ é", "amount": decimal.Decimal("0.10"), "at": datetime.datetime(2024, 5, 6, 7, 8, 9, 10000)}
    connection.execute(orders.insert(), [row, {**row, "id": 4}])
    written = connection.execute(sa.select(orders.c.region, orders.c.amount, orders.c.at).where(orders.c.id == 3)).one()
    total = sa.func.sum(orders.c.amount).label("total")
    query = sa.select(orders.c.paid, total).where(orders.c.region.contains("st")).group_by(orders.c.paid)
    totals = connection.execute(query.order_by(total.desc()).limit(5).offset(1)).all()

json.dump(
    {
        "schemas": inspector.get_schema_names(),
        "tables": inspector.get_table_names(),
        "views": inspector.get_view_names(),
        "exists": [inspector.has_table("orders"), inspector.has_table("missing")],
        "columns": {
            name: [f"{column.name} {column.type.python_type.__name__}" for column in table.columns]
            for name, table in metadata.tables.items()
        },
        "region": [orders.c.region.type.length, orders.c.region.comment, orders.c.region.nullable, orders.c.id.nullable],
        "written": list(written) == [row["region"], row["amount"], row["at"]],
        "totals": [[paid, str(total)] for paid, total in totals],
    },
    sys.stdout,
)
