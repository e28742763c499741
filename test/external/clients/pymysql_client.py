"""Usage: pymysql_client.py PORT PASSWORD. Exits with an error unless PyMySQL and SQLAlchemy see what they should."""

import datetime
import decimal
import sys

import pymysql
import sqlalchemy

port, password = int(sys.argv[1]), sys.argv[2]

connection = pymysql.connect(host="127.0.0.1", port=port, user="root", password=password, database="shop")
cursor = connection.cursor()
row = (
    2,
    "it's \\ żółw",
    decimal.Decimal("-0.50"),
    datetime.date(2024, 2, 29),
    datetime.datetime(2024, 2, 29, 1, 2, 3, 4000),
    1e300,
)
assert cursor.executemany("INSERT INTO items VALUES (%s, %s, %s, %s, %s, %s)", [row]) == 1
connection.commit()
cursor.execute("SELECT * FROM items WHERE name = %s", (row[1],))
assert cursor.fetchall() == (row,)
connection.rollback()
connection.ping(reconnect=False)
try:
    cursor.execute("SELECT * FROM missing")
    raise AssertionError("no error")
except pymysql.ProgrammingError as error:
    assert error.args[0] == 1146

engine = sqlalchemy.create_engine(f"mysql+pymysql://root:{password}@127.0.0.1:{port}/shop")
assert sqlalchemy.inspect(engine).get_table_names() == ["items"]
items = sqlalchemy.Table("items", sqlalchemy.MetaData(), autoload_with=engine)
types = [str(column.type) for column in items.columns]
assert types == ["BIGINT", "VARCHAR(40)", "DECIMAL(8, 2)", "DATE", "DATETIME", "DOUBLE"], types
with engine.connect() as alchemy:
    assert alchemy.execute(sqlalchemy.select(items).where(items.c.id == 2).limit(5)).all() == [row]
