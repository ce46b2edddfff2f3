"""Runs programs, and reads their time and memory. Linux only."""

from __future__ import annotations

import json
import os
import shlex
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[object]
Process = subprocess.Popen[bytes]
# Below the kernel's own range, from which any socket may take a port before its server starts.
PORTS = iter(range(19_000, 20_000))


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def medians(*commands: Command, rounds: int = 7) -> list[float]:
    """Seconds for each command, with its input cached. They take turns, since machines drift."""
    times: list[list[float]] = [[] for _ in commands]
    lines = [shlex.join(words(command)) for command in commands]
    options = ["--shell=none", "--warmup=1", "--runs=3", "--output=pipe", "--style=none"]
    for _ in range(rounds):
        with tempfile.NamedTemporaryFile() as export:
            hyperfine = ["hyperfine", *options, "--export-json", export.name, *lines]
            subprocess.run(hyperfine, check=True, stderr=subprocess.DEVNULL)
            for own, result in zip(times, json.load(export)["results"], strict=True):
                own.extend(result["times"])
    return [statistics.median(own) for own in times]


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    mebibytes: float
    said: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def usage(command: Command) -> Usage:
    """GNU time stands between, because a child's peak memory starts at its parent's."""
    timed = ["/usr/bin/time", "--format=%e %U %S %M", *words(command)]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    *said, figures = done.stderr.decode().splitlines()
    seconds, user, system, kibibytes = map(float, figures.split())
    return Usage(seconds, user + system, kibibytes / 1024, "\n".join(said))


def cpu_seconds(process: Process) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")")[-1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def mebibytes(process: Process, which: str = "VmRSS") -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(f"{which}:")[1].split()[0]) / 1024


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port() -> int:
    for port in PORTS:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("every port is taken")


@contextmanager
def running(
    command: Command, port: int | None = None, env: Mapping[str, object] | None = None
) -> Iterator[Process]:
    """Keeps a program running and, given its port, waits until it listens."""
    variables = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(words(command), env=variables, stdout=quiet, stderr=quiet) as process:
        try:
            while port is not None and not is_listening(port):
                if process.poll() is not None:
                    raise RuntimeError(f"{shlex.join(words(command))} ended before it listened")
                time.sleep(0.05)
            yield process
        finally:
            process.kill()
