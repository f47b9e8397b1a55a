"""Give a table a random history with its real writer: history.py delta|iceberg LOCATION SEED STEPS OUT [CATALOG].

After each step, the rows that the writer itself reads go to OUT/STEP.arrow, and a line of JSON says which version
that was. For S3, the endpoint and the keys come from the environment, and nothing else is asked for credentials.
"""

import datetime
import decimal
import json
import os
import random
import sys
import time
from collections.abc import Callable
from typing import Any

import pyarrow as pa

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
# Longer than any writer's statistics, and with characters that paths must escape.
WORDS = ["a", "b c", "50%", "x=y/z", "é+ü", "p" * 70 + "1", "p" * 70 + "\U0001f600", "p" * 16 + "q"]


def instant(r: random.Random, near: int) -> datetime.datetime:
    return EPOCH + datetime.timedelta(days=20 * near - 60, seconds=r.randrange(2 * 86400), microseconds=r.randrange(10**6))


# Each step's values lie near its own number, so that statistics tell the files apart.
COLUMNS: dict[str, tuple[Any, Callable[[random.Random, int], Any]]] = {
    "small": (pa.int32(), lambda r, near: 10 * near - 30 + r.randrange(3)),
    "word": (pa.string(), lambda r, near: WORDS[(near + r.randrange(2)) % len(WORDS)]),
    "ratio": (pa.float32(), lambda r, near: near + r.randrange(10) / 10),
    "real": (pa.float64(), lambda r, near: float("nan") if r.random() < 0.05 else near + r.random()),
    "price": (pa.decimal128(30, 4), lambda r, near: decimal.Decimal(10**22 * (near - 3) + r.randrange(10**6)).scaleb(-4)),
    "flag": (pa.bool_(), lambda r, near: near % 3 == 0 or r.random() < 0.5),
    "day": (pa.date32(), lambda r, near: instant(r, near).date()),
    "at": (pa.timestamp("us", "UTC"), instant),
    "wall": (pa.timestamp("us"), lambda r, near: instant(r, near).replace(tzinfo=None)),
    "point": (pa.struct([("x", pa.int64()), ("tag", pa.string())]), lambda r, near: {"x": near + r.randrange(2), "tag": r.choice(WORDS)}),
    "items": (pa.list_(pa.int64()), lambda r, near: [near] * r.randrange(3)),
}


class History:
    """What the two writers share. A subclass has a method for each of its STEPS."""

    STEPS: tuple[str, ...] = ()

    def __init__(self, seed: int) -> None:
        self.r, self.step, self.next_id = random.Random(seed), 0, 0
        self.columns = dict(COLUMNS)

    def schema(self) -> Any:
        return pa.schema([("id", pa.int64()), *((name, kind) for name, (kind, _) in self.columns.items())])

    def rows(self, reuse: int = 0) -> Any:
        """Returns new rows, of which the first few have the ids of old ones."""
        ids = [*self.r.sample(range(self.next_id), min(reuse, self.next_id)), *range(self.next_id, self.next_id + self.r.randint(3, 20))]
        self.next_id = ids[-1] + 1
        values = {"id": ids}
        for name, (_, value) in self.columns.items():
            nulls = self.r.choice([0, 0, 0, 0.3, 1])
            values[name] = [None if self.r.random() < nulls else value(self.r, self.step) for _ in ids]
        return pa.table(values, self.schema())

    def some_ids(self) -> str:
        first = self.r.randrange(self.next_id)
        return f"id >= {first} AND id < {first + self.r.randint(1, 12)}"

    def new_column(self) -> str:
        name = f"added{self.step}"
        self.columns[name] = self.r.choice([COLUMNS["small"], COLUMNS["word"]])
        return name

    def state(self) -> tuple[str, int, Any]:
        """Returns the name to open, the version, and its rows."""
        raise NotImplementedError

    def run(self, steps: int, out: str) -> None:
        order = list(self.STEPS)
        self.r.shuffle(order)
        for self.step in range(steps):
            action = "append" if self.step < 2 else order[self.step % len(order)]
            getattr(self, action)()
            name, version, rows = self.state()
            path = f"{out}/{self.step}.arrow"
            with pa.ipc.new_stream(path, rows.schema) as stream:
                stream.write_table(rows)
            time.sleep(0.01)  # files' times are coarse
            print(json.dumps({"action": action, "name": name, "version": version, "time": time.time_ns() // 10**6, "rows": path}))
            time.sleep(0.01)


class Delta(History):
    STEPS = ("append", "delete", "update", "merge", "compact", "add_column", "checkpoint", "append", "replace", "restore")

    def __init__(self, location: str, seed: int) -> None:
        import deltalake

        super().__init__(seed)
        self.lake, self.location = deltalake, location
        self.options = None
        if location.startswith("s3://"):
            names = "AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"
            self.options = {name: os.environ[name] for name in names}
            self.options |= {"AWS_ALLOW_HTTP": "true", "AWS_EC2_METADATA_DISABLED": "true"}
        self.partitions = [["word", "flag"], ["day"], None, ["small"], ["at"]][seed % 5]

    def table(self) -> Any:
        return self.lake.DeltaTable(self.location, storage_options=self.options)

    def append(self, mode: str = "append", **options: Any) -> None:
        options |= {"mode": mode, "partition_by": self.partitions, "storage_options": self.options}
        self.lake.write_deltalake(self.location, self.rows(), **options)

    def add_column(self) -> None:
        self.new_column()
        self.append(schema_mode="merge")

    def replace(self) -> None:
        self.append("overwrite", predicate=f"id >= {max(self.next_id - 5, 0)}")

    def delete(self) -> None:
        self.table().delete(self.some_ids())

    def update(self) -> None:
        self.table().update({"small": "small + 1", "word": "'new'"}, predicate=self.some_ids())

    def merge(self) -> None:
        merge = self.table().merge(self.rows(reuse=5), "t.id = s.id", source_alias="s", target_alias="t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    def compact(self) -> None:
        self.table().optimize.compact()

    def checkpoint(self) -> None:
        self.table().create_checkpoint()

    def restore(self) -> None:
        self.delete()
        self.append()
        table = self.table()
        table.restore(table.version() - 1)

    def state(self) -> tuple[str, int, Any]:
        table = self.table()
        rows = pa.table(self.lake.QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all())
        return self.location, table.version(), rows


class Iceberg(History):
    STEPS = ("append", "delete", "merge", "compact", "add_column", "rename", "promote", "drop_and_add", "repartition", "append", "replace")

    def __init__(self, location: str, seed: int, out: str, rest: str | None) -> None:
        from pyiceberg import transforms
        from pyiceberg.catalog import load_catalog

        super().__init__(seed)
        options = {"type": "sql", "uri": f"sqlite:///{out}/catalog.db", "warehouse": location}
        if rest:
            options = {"type": "rest", "uri": rest, "warehouse": location}
        if location.startswith("s3://"):
            options |= {
                "s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
                "s3.access-key-id": os.environ["AWS_ACCESS_KEY_ID"],
                "s3.secret-access-key": os.environ["AWS_SECRET_ACCESS_KEY"],
                "s3.region": os.environ["AWS_REGION"],
                "py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO",
            }
        catalog = load_catalog("history", **options)
        catalog.create_namespace_if_not_exists("db")
        self.table = catalog.create_table(f"db.t{seed}", self.schema(), properties={"format-version": str(2 - seed % 3 // 2)})
        self.transforms = [
            ("id", transforms.BucketTransform(3)),
            ("at", transforms.DayTransform()),
            ("word", transforms.IdentityTransform()),
            ("day", transforms.MonthTransform()),
            ("small", transforms.TruncateTransform(7)),
            ("word", transforms.TruncateTransform(2)),
            ("wall", transforms.YearTransform()),
            ("day", transforms.IdentityTransform()),
            ("price", transforms.BucketTransform(2)),
            ("word", transforms.BucketTransform(2)),
        ]
        for _, transform in self.transforms:
            if not isinstance(transform, transforms.IdentityTransform):
                type(transform).pyarrow_transform = value_by_value
        self.partition, self.specs = "", seed
        self.repartition()

    def repartition(self) -> None:
        source, transform = self.transforms[self.specs % len(self.transforms)]
        self.specs += 1
        with self.table.update_spec() as update:
            if self.partition:
                update.remove_field(self.partition)
            self.partition = f"part{self.specs}"
            update.add_field(source, transform, self.partition)
        if self.next_id:
            self.append()

    def append(self) -> None:
        self.table.append(self.rows())

    def delete(self) -> None:
        self.table.delete(self.some_ids())

    def replace(self) -> None:
        self.table.overwrite(self.rows(), overwrite_filter=self.some_ids())

    def merge(self) -> None:
        rows = self.rows(reuse=5)
        self.table.overwrite(rows, overwrite_filter=f"id IN ({', '.join(map(str, rows['id'].to_pylist()))})")

    def compact(self) -> None:
        self.table.overwrite(self.table.scan().to_arrow().cast(self.schema()))

    def add_column(self) -> None:
        self.new_column()
        with self.table.update_schema() as update:
            update.union_by_name(self.schema())
        self.append()

    def rename(self) -> None:
        """Swaps the names of two columns, which only their ids can undo."""
        for old, new in (("real", "spare"), ("flag", "real"), ("spare", "flag")):
            with self.table.update_schema() as update:
                update.rename_column(old, new)
        swapped = {"real": "flag", "flag": "real"}
        self.columns = {swapped.get(name, name): column for name, column in self.columns.items()}
        self.append()

    def promote(self) -> None:
        from pyiceberg.types import DoubleType, LongType

        with self.table.update_schema() as update:
            update.update_column("small", LongType()).update_column("ratio", DoubleType())
        self.columns["small"] = pa.int64(), self.columns["small"][1]
        self.columns["ratio"] = pa.float64(), self.columns["ratio"][1]
        self.append()

    def drop_and_add(self) -> None:
        """The new column has the old one's name, and none of its values."""
        self.columns["items"] = self.columns.pop("items")
        with self.table.update_schema() as update:
            update.delete_column("items")
        with self.table.update_schema() as update:
            update.union_by_name(self.schema())
        self.append()

    def state(self) -> tuple[str, int, Any]:
        return self.table.metadata_location, self.table.current_snapshot().snapshot_id, self.table.scan().to_arrow()


def value_by_value(transform: Any, source: Any) -> Callable[[Any], Any]:
    """Stands in for pyiceberg-core, which conda-forge lacks, with pyiceberg's own transforms of single values."""
    from pyiceberg.io.pyarrow import schema_to_pyarrow

    apply, result = transform.transform(source), schema_to_pyarrow(transform.result_type(source))

    def on_array(values: Any) -> Any:
        if pa.types.is_temporal(values.type):
            values = values.cast(pa.int32() if pa.types.is_date(values.type) else pa.int64())
        return pa.array([apply(value) for value in values.to_pylist()], pa.int32() if pa.types.is_date(result) else result)

    return on_array


def main() -> None:
    kind, location, seed, steps, out, *rest = sys.argv[1:]
    history = Delta(location, int(seed)) if kind == "delta" else Iceberg(location, int(seed), out, rest[0] if rest else None)
    history.run(int(steps), out)


if __name__ == "__main__":
    main()
