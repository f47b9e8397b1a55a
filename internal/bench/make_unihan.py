"""Write Unihan as a wide map, with request logs: make_unihan.py DIR [--unicode FOLDER].

The data is real: a row for each Han character, and a map of its properties. FOLDER holds the
Unihan_*.txt.bz2 files of Debian's unicode-data package. The requests are made up: each is one of a
few applications, which drops some of its properties and adds a stray one now and then.
"""

import argparse
import bz2
import json
import random
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

BATCHES = 20
REQUESTS = 40  # in each log
APPLICATIONS = [
    "kMandarin kHanyuPinyin kHanyuPinlu kXHC1983 kDefinition kTotalStrokes",
    "kJapaneseOn kJapaneseKun kJoyoKanji kJinmeiyoKanji kNelson kDefinition kTotalStrokes",
    "kSimplifiedVariant kTraditionalVariant kSemanticVariant kZVariant kCompatibilityVariant",
    "kBigFive kGB0 kGB1 kJis0 kJis1 kKSC0 kKSC1 kCNS1992",
    "kRSUnicode kTotalStrokes kCangjie kFourCornerCode kKangXi kHanYu",
    "kIRG_GSource kIRG_HSource kIRG_JSource kIRG_KSource kIRG_TSource kIRG_VSource",
]


def characters(folder: Path) -> dict[int, dict[str, str]]:
    found: dict[int, dict[str, str]] = defaultdict(dict)
    for path in sorted(folder.glob("Unihan_*.txt.bz2")):
        with bz2.open(path, "rt", encoding="utf-8") as lines:
            for line in lines:
                if line.startswith("U+"):
                    code, name, value = line.rstrip("\n").split("\t")
                    found[int(code[2:], 16)][name] = value
    return found


def request(rng: random.Random, names: list[str]) -> str:
    usual = rng.choice(APPLICATIONS).split()
    keys = [name for name in names if rng.random() < (0.9 if name in usual else 0.002)]
    return json.dumps({"keys": keys, "weight": int(rng.lognormvariate(2, 1)) + 1}) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("--unicode", type=Path, default=Path("/usr/share/unicode"))
    args = parser.parse_args()
    found = characters(args.unicode)
    if not found:
        parser.exit(1, f"{args.unicode} has no Unihan files: install Debian's unicode-data\n")
    codes = sorted(found)
    maps = pa.array([sorted(found[code].items()) for code in codes], pa.map_(pa.string(), pa.string()))
    path = args.dir / "unihan.parquet"
    table = pa.table({"code": pa.array(codes, pa.int32()), "features": maps})
    pq.write_table(table, path, row_group_size=-(-len(codes) // BATCHES), compression="zstd")
    rng, names = random.Random(1), sorted({name for properties in found.values() for name in properties})
    for log in ("advise", "measure"):
        path.with_suffix(f".{log}.jsonl").write_text("".join(request(rng, names) for _ in range(REQUESTS)))
    print(f"{path.name:28} {path.stat().st_size / 1e6:6.1f} MB")


if __name__ == "__main__":
    main()
