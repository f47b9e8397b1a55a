"""Answer queries with DuckDB: ask_duckdb.py FOLDER QUERY...

Writes FOLDER/t.parquet, which the queries know as t, and each one's result as FOLDER/N.arrows.
"""

import sys
from pathlib import Path

import duckdb
import pyarrow as pa

TABLE = """
SELECT i AS id, i % 7 AS small, (i * 37 % 500 / 100)::DECIMAL(7, 2) AS price, nullif(i * 13 % 400, 5) / 100 AS real,
    ['Oslo', 'OSLO', 'Århus', 'århus', 'İzmir', 'ΟΔΟΣ', 'Straße', 'a%b', 'two' || chr(10) || 'lines', '', NULL][i % 11 + 1] AS city,
    [['a', 'b'], ['b', NULL], [], NULL][i % 4 + 1] AS tags,
    TIMESTAMP '1968-12-25' + to_microseconds(i * 61234567891) AS ts, DATE '1968-12-20' + (i * 3 // 4)::INT AS day
FROM range(1500) numbers(i)
"""


def main() -> None:
    folder, connection = Path(sys.argv[1]), duckdb.connect()
    connection.execute(f"CREATE TABLE t AS {TABLE}")
    connection.table("t").write_parquet(str(folder / "t.parquet"))
    for number, query in enumerate(sys.argv[2:]):
        result = connection.execute(query).to_arrow_table()
        with pa.ipc.new_stream(str(folder / f"{number}.arrows"), result.schema) as stream:
            stream.write_table(result)


if __name__ == "__main__":
    main()
