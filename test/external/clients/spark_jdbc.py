"""Reads and writes through Spark's JDBC source, and prints what it saw as JSON. Nothing listens beyond loopback."""
import json
import sys

from pyspark.sql import SparkSession

url, jar = sys.argv[1:]
settings = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraClassPath": jar,
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.catalog.bulkhead": "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog",
    "spark.sql.catalog.bulkhead.url": url,
}
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def lines(frame):
    return sorted(" ".join(map(str, row)) for row in frame.collect())


orders = spark.read.jdbc(url, "orders", column="id", lowerBound=1, upperBound=3, numPartitions=2)
for mode in ["errorifexists", "overwrite", "append"]:
    orders.write.jdbc(url, "from_spark", mode=mode)
totals = "SELECT paid, SUM(amount), COUNT(*) FROM bulkhead.shop.orders WHERE region LIKE '%st' GROUP BY paid"
seen = {
    "types": orders.schema.simpleString(),
    "rows": lines(orders),
    "filtered": lines(orders.where("day >= '2024-01-01' AND at < '2024-01-02' AND region LIKE 'ea%'").select("id")),
    "query": lines(spark.read.format("jdbc").options(url=url, query="SELECT * FROM totals").load()),
    "pushed down": lines(spark.sql(totals)),
}
print(json.dumps(seen))
