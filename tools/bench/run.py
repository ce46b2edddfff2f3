#!/usr/bin/env python3
"""Measures klogspan beside its peers, and prints the tables of docs/performance.md.

Needs Linux, cargo, Go, ripgrep, hyperfine, GNU time, Python's duckdb, and 13 GB of cache space.
"""

from __future__ import annotations

import argparse
import itertools
import os
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import duck
import files
import logs
import measure
import plane
from collector import STACK, discarding_receiver, filelog_seconds
from measure import Command

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("KLOGSPAN_CACHE", Path.home() / ".cache/klogspan")) / "bench"
KLOGSPAN = ROOT / "target/release/klogspan"
DISCARD = ["--output", "/dev/null"]


def log(form: str, megabytes: int) -> Path:
    return files.make(CACHE, form, megabytes)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(work: str, ours: Command, peer: Command, rounds: int = 5) -> None:
    our_time, peer_time = measure.medians([KLOGSPAN, *ours], peer, rounds=rounds)
    row(work, f"{our_time:.3f} s", f"{peer_time:.3f} s", f"{our_time / peer_time:.2f}")


def some_audit_id() -> str:
    return next(itertools.islice(logs.requests(), 100_000, None)).audit_id


def control_plane(share: int = 1) -> list[Path]:
    sizes = {"incident": 200, "etcd": 200, "audit": 1000}
    return [log(form, megabytes // share) for form, megabytes in sizes.items()]


def grep() -> None:
    incident, wanted, count = log("incident", 200), some_audit_id(), ["rg", "-cF"]
    compare("search", ["search", incident, "--audit-id", wanted], [*count, wanted, incident])
    for form in ("verbose", "verbose-cri", "verbose-docker"):
        path = log(form, 500)
        compare(f"replay, {form}", ["replay", path, *DISCARD], [*count, "Trace[", path])


def busy() -> None:
    folder = plane.make(CACHE, 1000)
    audit_log, wanted = folder / "audit.log", plane.slow_audit_id(hour=3)
    works: dict[str, Command] = {
        "top": ["top", audit_log],
        "report": ["report", folder],
        "replay": ["replay", folder, *DISCARD],
        "search --name": ["search", folder, "--name", "shop/settings", "--verb", "get"],
    }
    for work, arguments in works.items():
        command = [KLOGSPAN, *arguments]
        # They take turns, since machines drift.
        turns = [(measure.usage(command), duck.query_seconds(audit_log)) for _ in range(7)]
        ours = sorted((used for used, _ in turns), key=lambda used: used.seconds)[3]
        peer = statistics.median(seconds for _, seconds in turns)
        cores = f"{ours.cpu_seconds / ours.seconds:.1f} cores"
        row(work, ours, f"{peer:.2f} s", f"{ours.seconds / peer:.2f}", cores)
    count: Command = ["rg", "-cF", wanted, folder]
    compare("search --audit-id", ["search", folder, "--audit-id", wanted], count, rounds=3)
    ten_minutes = ["--since", "2026-03-01T02:28:00Z", "--until", "2026-03-01T02:38:00Z"]
    compare("report of ten minutes", ["report", folder, *ten_minutes], count, rounds=3)
    packed = files.rotated(CACHE, sorted(folder.iterdir()))
    # With -t, gzip does the work of -dc without the cost of a pipe.
    unpack: Command = ["gzip", "-t", *sorted(packed.iterdir())]
    compare("report, rotated and gzipped", ["report", packed], unpack, rounds=1)


def troubled() -> None:
    row("report, incident log", measure.usage([KLOGSPAN, "report", log("incident", 200)]))
    row("report, troubled plane", measure.usage([KLOGSPAN, "report", *control_plane()]))
    for share in (10, 1):
        used = measure.usage([KLOGSPAN, "replay", "-v", *control_plane(share), *DISCARD])
        joins = (line for line in used.said.splitlines() if "matched" in line)
        row(f"replay, 1/{share} of it", used, *joins)
    slow = log("slow-audit", 2500)
    row("report, 3 million slow requests", measure.usage([KLOGSPAN, "report", slow]))
    for by in ("client", "user"):
        row(f"top --by {by}, 50,000 users", measure.usage([KLOGSPAN, "top", slow, "--by", by]))


def shipping() -> None:
    incident, port = log("incident", 200), measure.free_port()
    replay: Command = [KLOGSPAN, "replay", incident, "--endpoint", f"http://127.0.0.1:{port}"]
    with discarding_receiver(port):
        [ours] = measure.medians(replay, rounds=2)
        peer = statistics.median(filelog_seconds(incident, port) for _ in range(3))
        row("gRPC against filelog", f"{ours:.2f} s", f"{peer:.2f} s", f"{ours / peer:.2f}")
        for megabytes in (200, 2000):
            sending = [KLOGSPAN, "replay", log("incident", megabytes), *replay[3:]]
            row(f"replay over gRPC, {megabytes} MB", measure.usage(sending))
    ports = {f"JAEGER_{name}_PORT": measure.free_port() for name in ("UI", "GRPC")}
    with measure.running([STACK, "jaeger"], port, {**ports, "JAEGER_OTLP_PORT": port}) as jaeger:
        before = measure.cpu_seconds(jaeger)
        used = measure.usage(replay)
        ours, peer = used.cpu_seconds, measure.cpu_seconds(jaeger) - before
        row("CPU against Jaeger", f"{ours:.2f} s", f"{peer:.2f} s", f"{ours / peer:.2f}")
        row(*(line for line in used.said.splitlines() if "spans" in line))


def memory() -> None:
    for form in ("incident", "one-line", "cri", "document"):
        sizes = (20, 200, 2000) if form == "incident" else (20, 200)
        row(form, *(measure.usage([KLOGSPAN, "replay", log(form, n), *DISCARD]) for n in sizes))
    search = [KLOGSPAN, "search", "--audit-id", some_audit_id()]
    row("search", *(measure.usage([*search, log("incident", n)]) for n in (200, 2000)))
    page = CACHE / "page.html"
    used = measure.usage([KLOGSPAN, "report", log("incident", 200), "--html", page])
    row("report --html", used, f"page {page.stat().st_size / files.MB:.1f} MB")
    for name, path in files.hostile(CACHE):
        used = measure.usage([KLOGSPAN, "replay", path, *DISCARD])
        row(name, used, used.said.splitlines()[0].split(",")[0] + " kept")


def tail() -> None:
    port, metrics_port, requests = measure.free_port(), measure.free_port(), logs.requests()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def metric(name: str) -> float:
        text = opener.open(f"http://127.0.0.1:{metrics_port}/metrics").read().decode()
        return float(text.split(f"\nklogspan_{name} ")[1].split()[0])

    def wait_until(is_done: Callable[[], bool]) -> float:
        began = time.monotonic()
        while not is_done():
            if time.monotonic() - began > 120:
                raise TimeoutError("tail did not deliver")
            time.sleep(0.005)
        return time.monotonic() - began

    with tempfile.TemporaryDirectory() as folder, Path(folder, "api.log").open("ab", 0) as file:

        def write(blocks: int) -> None:
            for request in itertools.islice(requests, blocks):
                file.write("\n".join([*logs.block(request), ""]).encode())

        def latency(pause: float) -> float:
            time.sleep(pause)
            sent = metric("spans_sent_total")
            write(1)
            return wait_until(lambda: metric("spans_sent_total") > sent)

        quiet = [Path(folder, f"{name}.log") for name in ("audit", "etcd-1", "etcd-2", "etcd-3")]
        for path in quiet:
            path.touch()
        command = [KLOGSPAN, "tail", file.name, *quiet, "--state-dir", Path(folder, "state")]
        command += ["--endpoint", f"127.0.0.1:{port}", "--listen", f"127.0.0.1:{metrics_port}"]
        with measure.running(command, metrics_port) as process:
            with discarding_receiver(port):
                times = [latency(number * 0.037 % 0.2) for number in range(10)]
                row(
                    "latency", f"median {statistics.median(times):.2f} s", f"max {max(times):.2f} s"
                )
                before = measure.cpu_seconds(process)
                time.sleep(30)
                share = (measure.cpu_seconds(process) - before) / 30
                row("idle", f"{share:.2%} of a core", f"{measure.mebibytes(process):.0f} MiB")
            sizes = []
            for _ in range(60):
                write(2000)
                time.sleep(1)
                sizes.append(measure.mebibytes(process))
            behind = f"{metric('bytes_behind') / files.MB:.0f} MB behind"
            row("outage", behind, f"{sizes[14]:.0f} MiB at 15 s", f"{sizes[-1]:.0f} MiB at 60 s")
            with discarding_receiver(port):
                took = wait_until(lambda: metric("bytes_behind") == 0)
                time.sleep(10)
            blocks = f"{metric('blocks_total'):.0f} of {10 + 60 * 2000} blocks"
            row(
                "catching up", f"{took:.1f} s", blocks, f"then {measure.mebibytes(process):.0f} MiB"
            )


def long_tail() -> None:
    """Its memory when it is idle again, after hours of a control plane's logs."""
    port, metrics_port = measure.free_port(), measure.free_port()
    planes = {"busy": [plane.make(CACHE, 1000)], "troubled": control_plane()}
    for name, paths in planes.items():
        with tempfile.TemporaryDirectory() as folder, discarding_receiver(port):
            command: Command = [KLOGSPAN, "tail", *paths, "--state-dir", folder]
            command = [*command, "--endpoint", f"127.0.0.1:{port}"]
            command = [*command, "--listen", f"127.0.0.1:{metrics_port}"]
            with measure.running(command, metrics_port) as process:
                sizes, used = list[float](), -1.0
                # With its files not yet cached, it may use little CPU at first.
                while len(sizes) < 5 or measure.cpu_seconds(process) - used > 0.2:
                    used = measure.cpu_seconds(process)
                    time.sleep(2)
                    sizes.append(measure.mebibytes(process))
                time.sleep(90)
                idle = f"then {measure.mebibytes(process):.0f} MiB"
                row(
                    f"tail, {name} plane",
                    f"{used:.0f} s of CPU",
                    f"up to {max(sizes):.0f} MiB",
                    idle,
                )


def main() -> None:
    groups = (busy, grep, troubled, shipping, memory, tail, long_tail)
    parts = {part.__name__: part for part in groups}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="default: all")
    chosen = parser.parse_args().only or parts
    CACHE.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    subprocess.run([STACK, "build"], check=True)
    for name in chosen:
        print(f"\n{name}")
        parts[name]()


if __name__ == "__main__":
    main()
