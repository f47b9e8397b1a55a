"""Read a Chevron server with pyarrow's Flight client: client.py ADDRESS TOKEN ROOT."""

import json
import sys

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import flight

address, token, root = sys.argv[1:]
client = flight.connect(address)
options = flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {token}".encode())])


def fetch(descriptor: flight.FlightDescriptor) -> pa.Table:
    info = client.get_flight_info(descriptor, options)
    table = pa.concat_tables(client.do_get(e.ticket, options).read_all() for e in info.endpoints)
    table.validate(full=True)
    assert table.schema == info.schema == client.get_schema(descriptor, options).schema
    return table


def ask(**request: object) -> pa.Table:
    return fetch(flight.FlightDescriptor.for_command(json.dumps(request)))


one = pq.read_table(f"{root}/one.parquet")
assert fetch(flight.FlightDescriptor.for_path("one.parquet")).to_pylist() == one.to_pylist()
assert ask(path="t", columns=["id"], where="id >= 150").equals(one.select(["id"]).filter(pc.field("id") >= 150))
assert ask(path="t", fixed_lists=True).schema.field("pair").type.list_size == 2
wanted = [None if m is None else [e for e in m if e[0] == 2] for m in one["m"].to_pylist()[:300]]
assert ask(path="h/a.parquet", columns=["m[2]"])["m"].to_pylist() == wanted
assert client.do_get(flight.Ticket(b'{"path": "t", "limit": 7}'), options).read_all().num_rows == 7
assert len(list(client.list_flights(options=options))) == 6
