"""Answers queries on one Iceberg catalog over HTTP: iceberg_reader.py READER PORT PROPERTIES JARS."""

import datetime
import decimal
import http.server
import json
import pathlib
import re
import sys
import sysconfig
import traceback
import urllib.parse

reader, port, properties, jars = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3]), sys.argv[4]


def open_spark():
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.extraClassPath": jars + "/*",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.defaultCatalog": "lake",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.cache-enabled": "false",
    } | {"spark.sql.catalog.lake." + name: value for name, value in properties.items()}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()

    def query(sql):
        frame = spark.sql(sql)
        return frame.dtypes, [list(row) for row in frame.collect()]

    return query


def open_duckdb():
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1})
    packages = pathlib.Path(sysconfig.get_path("purelib"))
    for name in ["httpfs", "avro", "iceberg"]:
        db.load_extension(str(next(packages.glob(f"duckdb_extension_{name}/**/{name}.duckdb_extension"))))
    db.execute("SET GLOBAL TimeZone = 'UTC'")
    options = f"TYPE iceberg, ENDPOINT '{properties['uri']}', AUTHORIZATION_TYPE 'none'"
    # Without properties for the store, the catalog names it. Should that fail, no request goes to Amazon.
    db.execute(f"SET GLOBAL s3_endpoint = '{urllib.parse.urlparse(properties['uri']).netloc}'; SET GLOBAL s3_url_style = 'path'")
    if "s3.endpoint" in properties:
        options += ", ACCESS_DELEGATION_MODE 'none'"
        db.execute(
            "CREATE SECRET (TYPE s3, KEY_ID ?, SECRET ?, REGION ?, ENDPOINT ?, URL_STYLE 'path', USE_SSL false)",
            [properties[name] for name in ["s3.access-key-id", "s3.secret-access-key", "client.region"]]
            + [urllib.parse.urlparse(properties["s3.endpoint"]).netloc],
        )

    def query(sql):
        # An attached catalog remembers its tables' columns.
        db.execute(f"ATTACH '' AS lake ({options})")
        try:
            with db.cursor() as session:
                # Any namespace will do to make the catalog the default one.
                (namespace,) = session.execute("SELECT min(schema_name) FROM duckdb_schemas() WHERE database_name = 'lake'").fetchone()
                result = session.execute(f'USE lake."{namespace}"').execute(sql)
                return [(column[0], str(column[1])) for column in result.description], result.fetchall()
        finally:
            db.execute("DETACH lake")

    return query


def open_pyiceberg():
    from pyiceberg.catalog import load_catalog

    catalog = load_catalog("lake", **{name: value for name, value in properties.items() if name != "io-impl"})

    def query(sql):
        table = catalog.load_table(re.fullmatch(r"SELECT \* FROM (\S+)", sql)[1])
        rows = table.scan().to_arrow().to_pylist(maps_as_pydicts="strict")
        return [(field.name, str(field.field_type)) for field in table.schema().fields], [list(row.values()) for row in rows]

    return query


def plain(value):
    """Turns a value into what JSON can hold."""
    if hasattr(value, "asDict"):
        value = value.asDict()
    match value:
        case dict():
            return {text(key): plain(member) for key, member in value.items()}
        case list() | tuple():
            return [plain(member) for member in value]
        case bytes() | bytearray():
            return value.hex()
        case decimal.Decimal():
            return format(value, "f")
        case datetime.datetime():
            return value.replace(tzinfo=None).isoformat(" ", "microseconds")
        case datetime.time():
            return value.isoformat("microseconds")
        case None | bool() | int() | float():
            return value
    return str(value)


def text(value):
    value = plain(value)
    if value is None:
        return "NULL"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({})

    def do_POST(self):
        try:
            columns, rows = run(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.answer({"Result": {
                "Columns": [name for name, _ in columns],
                "Types": [kind.lower() for _, kind in columns],
                "Rows": [[text(value) for value in row] for row in rows],
            }})
        except Exception as error:
            traceback.print_exc()
            self.answer({"Error": f"{type(error).__name__}: {error}"})

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


run = {"spark": open_spark, "duckdb": open_duckdb, "pyiceberg": open_pyiceberg}[reader]()
http.server.HTTPServer(("127.0.0.1", port), Handler).serve_forever()
