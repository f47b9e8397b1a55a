"""Time DuckDB and Polars on one aggregation: peers_aggregate.py FILE RUNS LAST_DAY SORT [KEY...].

Prints a JSON object for each reader and mode. They sort their groups if SORT is true.
"""

import datetime
import json
import statistics
import sys
import timeit
from collections.abc import Callable
from typing import Any

import duckdb
import polars as pl

SUMMED = ["l_quantity", "l_extendedprice", "l_discount"]


def main() -> None:
    path, runs, day, sort, *keys = sys.argv[1:]
    last_day = datetime.date.fromisoformat(day)
    connection = duckdb.connect()

    def by_duckdb() -> Any:
        select = ", ".join([*keys, *(f"sum({name})" for name in SUMMED), "count(*)"])
        sql = f"SELECT {select} FROM read_parquet(?) WHERE l_shipdate <= ? GROUP BY ALL"
        if sort == "true":
            sql += f" ORDER BY {', '.join(keys)}"
        return connection.execute(sql, [path, last_day]).to_arrow_table()

    def by_polars(engine: Any) -> Any:
        rows, aggregates = pl.scan_parquet(path).filter(pl.col("l_shipdate") <= last_day), [pl.sum(*SUMMED), pl.len()]
        groups = rows.group_by(keys).agg(aggregates) if keys else rows.select(aggregates)
        return (groups.sort(keys) if sort == "true" else groups).collect(engine=engine)

    queries: dict[tuple[str, str], Callable[[], Any]] = {
        ("duckdb", "table"): by_duckdb,
        ("polars", "in-memory"): lambda: by_polars("in-memory"),
        ("polars", "streaming"): lambda: by_polars("streaming"),
    }
    for (reader, mode), query in queries.items():
        times, result = [], None
        for _ in range(1 if sort == "true" else 1 + int(runs)):  # a run of seconds needs no warming up
            began = timeit.default_timer()
            result = query()
            times.append(timeit.default_timer() - began)
        groups = pl.DataFrame(result)
        totals = [float(column.sum()) for column in groups.get_columns()[len(keys) :]]
        ms = 1000 * statistics.median(times[-int(runs) :])
        print(json.dumps({"reader": reader, "mode": mode, "rows": groups.height, "totals": totals, "ms": ms}))


if __name__ == "__main__":
    main()
