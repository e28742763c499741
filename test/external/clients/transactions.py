"""Usage: transactions.py PORT PASSWORD. Exits with an error unless PyMySQL's transactions behave."""

import sys

import pymysql
import sqlalchemy

port, password = int(sys.argv[1]), sys.argv[2]


def connect(**options):
    return pymysql.connect(host="127.0.0.1", port=port, user="root", password=password, database="bank", **options)


def run(connection, sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


def balances(connection):
    return [cents for (cents,) in run(connection, "SELECT cents FROM python ORDER BY id")]


one, two, watcher = connect(), connect(), connect(autocommit=True)
run(one, "CREATE TABLE python (id INT NOT NULL, cents INT) UNIQUE KEY (id)")
one.cursor().executemany("INSERT INTO python VALUES (%s, %s)", [(1, 100), (2, 100)])
assert balances(one) == [100, 100] and balances(watcher) == []
one.commit()

run(one, "DELETE FROM python")
one.rollback()
assert balances(watcher) == [100, 100]

for connection in one, two:
    run(connection, f"UPDATE python SET cents = {balances(connection)[0] + 1} WHERE id = 1")
one.commit()
try:
    two.commit()
    raise AssertionError("an update was lost")
except pymysql.OperationalError as error:
    assert error.args[0] == 1213

engine = sqlalchemy.create_engine(f"mysql+pymysql://root:{password}@127.0.0.1:{port}/bank")
with engine.begin() as alchemy:
    alchemy.execute(sqlalchemy.text("INSERT INTO python VALUES (3, 3)"))
    nested = alchemy.begin_nested()
    alchemy.execute(sqlalchemy.text("INSERT INTO python VALUES (4, 4)"))
    nested.rollback()
assert balances(watcher) == [101, 100, 3]
