"""Write the benchmark files of real data to DIR/real: make_real.py DIR [--sources FOLDER].

Each file is what a common writer produces at its defaults, but for the codec and the row group size. A small
source is repeated in whole row groups, which are encoded and compressed apart, so a repeat costs a reader as
much as the original. A file whose source is missing is left out, with a note.

    flights      SOURCES/flights-3m.parquet, from npm's vega-datasets 3.3.1: three million flights, from the
                 U.S. Bureau of Transportation Statistics, as written by Polars
    logs         SOURCES/dns.json.gz, from github.com/brimdata/zed-sample-data: Zeek's DNS logs of WRCCDC's
                 captures (CC BY-SA 4.0)
    code, lines  the Go toolchain's source, a file a row and a line a row
    handbook     Debian's package debian-handbook, by Raphaël Hertzog and Roland Mas: the paragraphs of its
                 translations into Arabic, Chinese, Japanese, Persian and Russian
    edict        Debian's package edict: the Japanese-English dictionary of Jim Breen and the EDRDG
"""

import argparse
import functools
import html
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
import pyarrow.parquet as pq

HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
EDICT = Path("/usr/share/edict/edict")
LANGUAGES = ["ar-MA", "fa-IR", "ja-JP", "ru-RU", "zh-CN"]
Writer = Callable[[pa.Table, Path], None]


def by_pyarrow(codec: str, group_rows: int | None = None, repeats: int = 1) -> Writer:
    def write(table: pa.Table, path: Path) -> None:
        with pq.ParquetWriter(path, table.schema, compression=codec) as writer:
            for _ in range(repeats):
                writer.write_table(table, row_group_size=group_rows)

    return write


def by_duckdb(table: pa.Table, path: Path) -> None:
    duckdb.from_arrow(table).write_parquet(str(path))


def by_polars(table: pa.Table, path: Path) -> None:
    pl.DataFrame(table).write_parquet(path)


@functools.cache
def flights(path: Path) -> pa.Table:
    table = pq.read_table(path)
    return table.cast(pa.schema(f.with_type(pa.string()) if pa.types.is_large_string(f.type) else f for f in table.schema))


@functools.cache
def code(root: Path) -> pa.Table:
    paths = sorted(p for p in root.rglob("*.go") if p.is_file())
    texts = [path.read_text(errors="replace") for path in paths]
    return pa.table({"path": [str(p.relative_to(root)) for p in paths], "size": [len(t) for t in texts], "content": texts})


def lines(root: Path) -> pa.Table:
    docs = code(root)
    split = pc.split_pattern(docs["content"].combine_chunks(), "\n")
    parent = pc.list_parent_indices(split)
    number = np.arange(len(parent)) - split.offsets.take(parent).to_numpy()
    return pa.table({"path": docs["path"].take(parent), "number": number, "line": split.flatten()})


@functools.cache
def handbook(root: Path) -> pa.Table:
    rows = []
    for language in LANGUAGES:
        for page in sorted((root / language).glob("*.html")):
            for markup in re.findall(r'<div class="para">(.*?)</div>', page.read_text(encoding="utf-8"), re.DOTALL):
                text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())
                if not text.isascii():  # the rest has not been translated
                    rows.append({"language": language, "page": page.stem, "text": text})
    return pa.Table.from_pylist(rows)


@functools.cache
def edict(path: Path) -> pa.Table:
    entry = re.compile(r"(?P<word>\S+) (?:\[(?P<reading>[^]]*)\] )?/(?:\((?P<kind>[^)]*)\) )?(?P<senses>.*)/")
    found = map(entry.fullmatch, path.read_text(encoding="euc_jp", errors="replace").splitlines()[1:])
    return pa.Table.from_pylist([match.groupdict() for match in found if match])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--sources", type=Path, default=Path("build/sources"))
    args = parser.parse_args()
    out = args.dir / "real"
    out.mkdir(parents=True, exist_ok=True)
    trips, logs = args.sources / "flights-3m.parquet", args.sources / "dns.json.gz"
    goroot = Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip())

    def copy_flights(_: pa.Table, path: Path) -> None:
        path.write_bytes(trips.read_bytes())

    files: dict[str, tuple[Path, Callable[[Path], pa.Table], Writer]] = {
        "flights": (trips, flights, copy_flights),
        "flights-snappy": (trips, flights, by_pyarrow("snappy")),
        "flights-gzip": (trips, flights, by_pyarrow("gzip")),
        "code-snappy": (goroot, code, by_pyarrow("snappy", group_rows=1000)),
        "code-zstd": (goroot, code, by_pyarrow("zstd", group_rows=1000)),
        "code-gzip": (goroot, code, by_pyarrow("gzip", group_rows=1000)),
        "lines-polars": (goroot, lines, by_polars),
        "lines-duckdb": (goroot, lines, by_duckdb),
        "logs-zstd": (logs, pyarrow.json.read_json, by_pyarrow("zstd", repeats=20)),
        "logs-gzip": (logs, pyarrow.json.read_json, by_pyarrow("gzip", repeats=20)),
        "handbook-snappy": (HANDBOOK, handbook, by_pyarrow("snappy", repeats=16)),
        "handbook-zstd": (HANDBOOK, handbook, by_pyarrow("zstd", repeats=16)),
        "edict-snappy": (EDICT, edict, by_pyarrow("snappy", repeats=4)),
        "edict-gzip": (EDICT, edict, by_pyarrow("gzip", repeats=4)),
    }
    for name, (source, read, write) in files.items():
        path = out / f"{name}.parquet"
        if not path.exists() and not source.exists():
            print(f"{path.name:32} needs {source}: see make_real.py --help")
            continue
        if not path.exists():
            partial = path.with_suffix(".partial")
            write(read(source), partial)
            partial.rename(path)
        print(f"{path.name:32} {path.stat().st_size / 1e6:7.1f} MB")


if __name__ == "__main__":
    main()
