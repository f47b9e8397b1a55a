"""Write trips.parquet beside this script: 400 invented taxi trips, for the manual's examples and for tests."""

import datetime
import random
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

CITIES = {"Oslo": (59.91, 10.75), "Lima": (-12.05, -77.04), "Accra": (5.6, -0.19), "Hanoi": (21.03, 105.85)}
DRIVERS = {"Ama": 4.9, "Bjørn": 4.6, "Carmen": 4.8, "Dũng": 4.7, "Efua": None}
SCHEMA = pa.schema([
    ("id", pa.int64()),
    ("started", pa.timestamp("ms", "UTC")),
    ("city", pa.string()),
    ("fare", pa.float64()),
    ("driver", pa.struct([("name", pa.string()), ("rating", pa.float32())])),
    ("dropoff", pa.list_(pa.float32())),
    ("features", pa.map_(pa.int32(), pa.float32())),
])


def trip(rng: random.Random, number: int) -> dict[str, Any]:
    city, driver = rng.choice(list(CITIES)), rng.choice(list(DRIVERS))
    return {
        "id": number,
        "started": datetime.datetime(2025, 3, 1) + datetime.timedelta(minutes=20 * number + rng.randrange(20)),
        "city": city,
        "fare": None if rng.random() < 0.03 else round(rng.lognormvariate(2.7, 0.5), 1),
        "driver": {"name": driver, "rating": DRIVERS[driver]},
        "dropoff": [round(centre + rng.gauss(0, 0.04), 2) for centre in CITIES[city]],
        "features": [(key, round(rng.random(), 1)) for key in range(1, 10) if rng.random() < 0.3],
    }


if __name__ == "__main__":
    rng = random.Random(1)
    table = pa.Table.from_pylist([trip(rng, number) for number in range(1, 401)], SCHEMA)
    pq.write_table(table, Path(__file__).with_name("trips.parquet"), row_group_size=200, write_page_index=True)
