"""Write Arrow streams as Parquet with each peer, at random settings: rewrite.py FOLDER.

For each SEED.arrows it writes SEED-WRITER.parquet, and beside it, as .expect, what pyarrow reads from that.
A peer may refuse a type, and pyarrow may refuse a peer's file; then there is no .expect.
"""

import random
import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def with_pyarrow(table: pa.Table, path: Path, r: random.Random) -> None:
    pq.write_table(
        table,
        path,
        compression=r.choice(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
        data_page_version=r.choice(["1.0", "2.0"]),
        use_dictionary=r.random() < 0.5,
        dictionary_pagesize_limit=r.choice([100, 1 << 20]),
        data_page_size=r.choice([50, 500, 1 << 20]),
        write_batch_size=r.choice([7, 1024]),
        row_group_size=r.choice([100, 1 << 20]),
        write_page_index=r.random() < 0.5,
        write_page_checksum=r.random() < 0.5,
        use_compliant_nested_type=r.random() < 0.5,
        store_decimal_as_integer=r.random() < 0.5,
    )


def with_polars(table: pa.Table, path: Path, r: random.Random) -> None:
    pl.DataFrame(table).write_parquet(path, data_page_size=r.choice([100, 1 << 20]), row_group_size=r.choice([100, 1 << 20]))


def with_duckdb(table: pa.Table, path: Path, r: random.Random) -> None:
    duckdb.register("source", table)
    version, entries = r.choice(["v1", "v2"]), r.choice([0, 5, 10000])
    settings = f"FORMAT parquet, PARQUET_VERSION {version}, DICTIONARY_SIZE_LIMIT {entries}"
    duckdb.execute(f"COPY source TO ? ({settings})", [str(path)])


def main(folder: Path) -> None:
    for source in sorted(folder.glob("*.arrows")):
        table = pa.ipc.open_stream(source.read_bytes()).read_all()
        for name, write in {"pyarrow": with_pyarrow, "polars": with_polars, "duckdb": with_duckdb}.items():
            path = folder / f"{source.stem}-{name}.parquet"
            try:
                write(table, path, random.Random(source.stem))
                read = pq.ParquetFile(path).read()
            except (pa.ArrowException, OSError, duckdb.Error, pl.exceptions.PolarsError, pl.exceptions.PanicException):
                continue
            with pa.ipc.new_stream(str(path.with_suffix(".expect")), read.schema) as out:
                out.write_table(read)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
