"""Write lists.parquet, whose lists have one width, and flat.parquet: make_lists.py DIR WIDTH VALUES [--odd].

Both hold the same floats, in pages and row groups of the same number of values. With --odd the last
list of each page is one longer, and flat.parquet is not written.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

PAGE_VALUES = 1 << 18  # 1 MiB, pyarrow's usual page
GROUP_PAGES = 16


def write(column: pa.Array, path: Path, page_rows: int) -> None:
    """In one write to a new file, so that the page cache holds each file in pieces of the same size."""
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table({"v": column}), sink, compression="snappy", use_dictionary=False,
        row_group_size=GROUP_PAGES * page_rows, max_rows_per_page=page_rows, data_page_size=1 << 30,
    )
    path.unlink(missing_ok=True)
    path.write_bytes(sink.getvalue())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("width", type=int)
    parser.add_argument("values", type=int)
    parser.add_argument("--odd", action="store_true")
    args = parser.parse_args()

    page_rows = PAGE_VALUES // args.width
    lengths = np.full(max(args.values // PAGE_VALUES, 1) * page_rows, args.width)
    lengths[page_rows - 1 :: page_rows] += args.odd
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    values = pa.array(np.random.default_rng(1).standard_normal(offsets[-1], np.float32))
    write(pa.ListArray.from_arrays(offsets, values), args.dir / "lists.parquet", page_rows)
    if not args.odd:
        write(values, args.dir / "flat.parquet", page_rows * args.width)


if __name__ == "__main__":
    main()
