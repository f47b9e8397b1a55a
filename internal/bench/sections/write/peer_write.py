"""Time pyarrow writing the first rows of a file, at its defaults but for the codec: peer_write.py FILE ROWS CODEC RUNS."""

import json
import statistics
import sys
import timeit

import pyarrow as pa
import pyarrow.parquet as pq


def main() -> None:
    path, rows, codec, runs = sys.argv[1:]
    table = pa.Table.from_batches([next(pq.ParquetFile(path).iter_batches(int(rows)))])
    assert table.num_rows == int(rows)

    def write() -> int:
        sink = pa.MockOutputStream()
        pq.write_table(table, sink, compression=codec)
        return int(sink.size())

    size = write()
    print(json.dumps({"bytes": size, "ms": 1000 * statistics.median(timeit.repeat(write, number=1, repeat=int(runs)))}))


if __name__ == "__main__":
    main()
