"""Fill the bucket "bench", or time pyarrow and Polars on it. The environment names the endpoint and the keys.

peers_s3.py upload DIR NAME...
peers_s3.py time WORKLOAD_JSON RUNS REQUESTS   (REQUESTS at once; 0 keeps each reader's default)
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import fs

sys.path.insert(0, str(Path(__file__).parents[2]))
from peers import Modes, Workload, median_ms, predicate

ENDPOINT, REGION = os.environ["AWS_ENDPOINT_URL"], os.environ["AWS_REGION"]
KEY, SECRET = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]


def connect() -> Any:
    return fs.S3FileSystem(
        access_key=KEY,
        secret_key=SECRET,
        region=REGION,
        endpoint_override=ENDPOINT,
        allow_bucket_creation=True,
        allow_delayed_open=True,
    )


def upload(root: Path, names: list[str]) -> None:
    s3 = connect()
    s3.create_dir("bench")
    present = {info.path for info in s3.get_file_info(fs.FileSelector("bench", recursive=True))}

    def put(path: Path) -> None:
        key = f"bench/{path.relative_to(root)}"
        if path.is_file() and key not in present:
            with s3.open_output_stream(key) as out:
                out.write(path.read_bytes())

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(put, [path for name in names for path in [root / name, *(root / name).rglob("*")]]))


def by_pyarrow(workload: Workload, requests: int) -> Modes:
    s3, ahead = connect(), {"fragment_readahead": requests} if requests else {}
    if requests:
        pa.set_io_thread_count(requests)

    def scanner() -> Any:
        dataset = ds.dataset(f"bench/{workload['file']}", filesystem=s3, partitioning="hive")
        return dataset.scanner(columns=workload["columns"], filter=predicate(workload, ds.field), **ahead)

    return {
        "stream": lambda: sum(b.num_rows for b in scanner().to_batches()),
        "table": lambda: scanner().to_table().num_rows,
    }


def by_polars(workload: Workload, requests: int) -> Modes:
    if requests:  # read once, when Polars is imported
        for name in ("CONCURRENCY_BUDGET", "MAX_CONCURRENT_SCANS", "ROW_GROUP_PREFETCH_SIZE"):
            os.environ[f"POLARS_{name}"] = str(requests)
    import polars as pl

    options = {
        "aws_access_key_id": KEY,
        "aws_secret_access_key": SECRET,
        "aws_region": REGION,
        "aws_endpoint_url": ENDPOINT,
        "aws_allow_http": "true",
    }

    def query() -> Any:
        frame = pl.scan_parquet(f"s3://bench/{workload['file']}", storage_options=options, credential_provider=None)
        keep = predicate(workload, pl.col)
        return (frame if keep is None else frame.filter(keep)).select(workload["columns"] or pl.all())

    return {"stream": lambda: sum(b.height for b in query().collect_batches()), "table": lambda: query().collect().height}


def main() -> None:
    if sys.argv[1] == "upload":
        upload(Path(sys.argv[2]), sys.argv[3:])
        return
    workload, runs, requests = json.loads(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
    for reader, modes in {"pyarrow": by_pyarrow, "polars": by_polars}.items():
        for mode, read in modes(workload, requests).items():
            print(json.dumps({"reader": reader, "mode": mode, "rows": read(), "ms": median_ms(read, runs)}), flush=True)


if __name__ == "__main__":
    main()
