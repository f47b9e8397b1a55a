"""Time DoGet from Chevron's server and from pyarrow's: peer_flight.py ADDRESS DIR RUNS WORKLOAD...

One pyarrow client reads both, in turns. pyarrow's server runs in a process of its own, and streams a
pyarrow.dataset scanner. A WORKLOAD is JSON: an entry of workloads.json, and Chevron's ticket for it.
"""

import json
import multiprocessing
import statistics
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import flight

sys.path.insert(0, str(Path(__file__).parents[2]))
from peers import BATCH_ROWS, predicate


class Server(flight.FlightServerBase):
    def do_get(self, _: flight.ServerCallContext, ticket: flight.Ticket) -> flight.RecordBatchStream:
        workload = json.loads(ticket.ticket)
        scanner = ds.dataset(workload["path"]).scanner(
            columns=workload["columns"], filter=predicate(workload, ds.field), batch_size=BATCH_ROWS
        )
        return flight.RecordBatchStream(scanner.to_reader())


def serve(port: Connection) -> None:
    server = Server("grpc://127.0.0.1:0")
    port.send(server.port)
    server.serve()


def main() -> None:
    address, folder, runs, *workloads = sys.argv[1:]
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve, args=[theirs], daemon=True).start()
    clients = {"chevron": flight.connect(address), "pyarrow": flight.connect(f"grpc://127.0.0.1:{ours.recv()}")}
    for workload in map(json.loads, workloads):
        ticket = workload["ticket"]
        own = {"path": f"{folder}/{ticket['path']}", "columns": ticket.get("columns"), "where": workload["where"] or []}
        tickets = {"chevron": ticket, "pyarrow": own}
        times: dict[str, list[float]] = {name: [] for name in clients}
        rows = {}
        for _ in range(int(runs) + 1):
            for name, client in clients.items():
                start = time.perf_counter()
                rows[name] = sum(chunk.data.num_rows for chunk in client.do_get(flight.Ticket(json.dumps(tickets[name]))))
                times[name].append(1000 * (time.perf_counter() - start))
        for name, ms in times.items():
            print(json.dumps({"reader": name, "version": pa.__version__, "rows": rows[name], "ms": statistics.median(ms[1:])}))


if __name__ == "__main__":
    main()
