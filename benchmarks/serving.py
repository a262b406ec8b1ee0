"""The time that the guard adds to a request, in memory and, where `redis-server` is on PATH, with Redis.

A real client sends the same new rows, in turn, to a guarded server and to one whose guard does nothing.
Exits 1 unless the guard adds under 1 ms to a request of one row.

    python benchmarks/serving.py
"""

import asyncio
import csv
import http.client
import json
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path

from commands import write_table
from inprocess import changed, run_steps
from timing import row

import privreg
from privreg.serving.callers import Callers, add_caller
from privreg.serving.guard import Guard
from privreg.serving.model import load
from privreg.serving.release import Release
from privreg.serving.server import Endpoints

BATCHES = (1, 16, 256)


@contextmanager
def listening(guard, **options):
    """A server on loopback, in a thread of its own. Gives its address."""
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        start = stack.enter_async_context(Endpoints(guard, **options).listening("127.0.0.1", 0))
        yield asyncio.run_coroutine_threadsafe(start, loop).result()
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def redis_server(program, folder, port=0, *options):
    """Gives the process, and its port."""
    with socket.create_server(("127.0.0.1", port)) as free:
        port = free.getsockname()[1]
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--dir", folder, "--save", "", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any("Ready to accept" in line for line in process.stdout), "redis-server did not start"
            yield process, port
        finally:
            process.kill()


def quick_model(folder, table, label):
    """A model from a short run of the real pipeline, whatever its verdict."""
    project = privreg.init(folder / "project", data=table, label=label)
    run_steps(changed(project, training={"epochs": 2}, attack={"references": 0}), folder / "out")
    return load((folder / "out/evidence/candidate_model.safetensors").read_bytes())


def read_rows(table):
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def table_request(model, rows):
    def tensor(name, datatype, cell):
        data = [None if row[name] == "" else cell(row[name]) for row in rows]
        return {"name": name, "shape": [len(rows)], "datatype": datatype, "data": data}

    numbers = [tensor(name, "FP64", float) for name in model.numeric]
    return {"inputs": numbers + [tensor(name, "BYTES", str) for name in model.categorical]}


class NoGuard(Guard):
    def __init__(self, release, callers):
        super().__init__(release, callers)
        (caller,) = callers.current().values()
        callers.authenticate = lambda _: caller
        self.authorise = self.watch = self.record = lambda *_: None

    async def admit(self, caller, rows):
        pass


def milliseconds(connection, body, token):
    start = time.perf_counter()
    connection.request("POST", "/v2/models/bench/infer", body, {"Authorization": f"Bearer {token}"})
    response = connection.getresponse()
    answer = response.read()
    assert response.status == 200, answer
    return 1000 * (time.perf_counter() - start)


def measure(requests=2000):
    """A row for each store and batch size. Times are medians in milliseconds; `added` is of paired differences."""
    results = []
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        folder = Path(temporary)
        write_table(folder / "train.csv", 2000)
        write_table(folder / "traffic.csv", 30 * requests)
        release = Release("bench", "1", quick_model(folder, folder / "train.csv", "label"))
        token = add_caller(
            file := folder / "callers.yaml", "bench", models=["bench"], rate="1000000/second", quota=10**9
        )
        guards = {"none": NoGuard(release, Callers(file)), "memory": Guard(release, Callers(file))}
        if program := shutil.which("redis-server"):
            _, port = stack.enter_context(redis_server(program, folder))
            guards["redis"] = Guard(release, Callers(file), f"redis://127.0.0.1:{port}")
        connections = {}
        for name, guard in guards.items():
            connections[name] = http.client.HTTPConnection(
                stack.enter_context(listening(guard)).removeprefix("http://")
            )
            stack.callback(connections[name].close)
        traffic = iter(read_rows(folder / "traffic.csv"))
        for batch in BATCHES:
            times = {name: [] for name in guards}
            for _ in range(max(1, min(requests, 14 * requests // batch))):
                body = json.dumps(table_request(release.model, [next(traffic) for _ in range(batch)])).encode()
                for name, connection in connections.items():
                    times[name].append(milliseconds(connection, body, token))
            bare = times.pop("none")
            results += [
                {
                    "counts": name,
                    "rows": batch,
                    "unguarded": statistics.median(bare),
                    "guarded": statistics.median(guarded),
                    "added": statistics.median(a - b for a, b in zip(guarded, bare, strict=True)),
                }
                for name, guarded in times.items()
            ]
    return results


def compare(requests=2000):
    return [
        row(
            "a {rows}-row request, guarded, with counts in {counts}".format(**each),
            "the same server, unguarded",
            each["guarded"] / 1000,
            each["unguarded"] / 1000,
        )
        for each in measure(requests)
    ]


def main():
    results = measure()
    print("| counts in | rows a request | unguarded, ms | guarded, ms | added, ms |\n" + "|---" * 5 + "|")
    for each in results:
        print("| {counts} | {rows} | {unguarded:.2f} | {guarded:.2f} | {added:.2f} |".format(**each))
    sys.exit(int(any(each["added"] >= 1 for each in results if each["rows"] == 1)))


if __name__ == "__main__":
    main()
