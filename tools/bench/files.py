"""Wraps the benchmark's lines as nodes and exports do, and keeps them as files."""

from __future__ import annotations

import gzip
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import logs
from logs import Line

MB = 1_000_000


def bare(lines: Iterable[Line]) -> Iterator[str]:
    return (f"{text}\n" for _, text in lines)


def stamps(lines: Iterable[Line]) -> Iterator[tuple[str, str]]:
    for time, same in itertools.groupby(lines, key=lambda line: line[0]):
        stamp = f"{time:%FT%T.%f}789Z"
        yield from ((stamp, text) for _, text in same)


def cri(lines: Iterable[Line]) -> Iterator[str]:
    return (f"{stamp} stderr F {text}\n" for stamp, text in stamps(lines))


def docker(lines: Iterable[Line]) -> Iterator[str]:
    for stamp, text in stamps(lines):
        yield logs.compact({"log": f"{text}\n", "stream": "stderr", "time": stamp}) + "\n"


def document(lines: Iterable[Line]) -> Iterator[str]:
    yield '{"events":['
    yield from (f'{{"logStreamName":"api","message":{json.dumps(text)}}},' for _, text in lines)


FORMS: dict[str, Callable[[], Iterable[str]]] = {
    "incident": lambda: bare(logs.incident()),
    "verbose": lambda: bare(logs.verbose()),
    "audit": lambda: bare(logs.audit()),
    "slow-audit": lambda: bare(logs.slow_audit()),
    "etcd": lambda: bare(logs.etcd()),
    "one-line": lambda: (f"{text} " for _, text in logs.incident()),
    "cri": lambda: cri(logs.incident()),
    "verbose-cri": lambda: cri(logs.verbose()),
    "verbose-docker": lambda: docker(logs.verbose()),
    "document": lambda: document(logs.incident()),
}


def make(folder: Path, form: str, megabytes: int) -> Path:
    path = folder / f"{form}-{megabytes}.log"
    if not path.exists():
        size, draft = 0, path.with_suffix(".tmp")
        with draft.open("w") as out:
            for text in FORMS[form]():
                size += out.write(text)
                if size >= megabytes * MB:
                    break
        draft.rename(path)
    return path


def rotated(folder: Path, paths: Iterable[Path]) -> Path:
    """The logs cut into gzipped rotations of 50 MB, as logrotate numbers them."""
    rotations = folder / "plane-rotated"
    if not rotations.exists():
        draft = folder / "rotated.tmp"
        draft.mkdir(exist_ok=True)
        for log in paths:
            count = -(-log.stat().st_size // (50 * MB))
            with log.open("rb") as file:
                for age in range(count, 0, -1):
                    text = file.read(50 * MB) + file.readline()
                    (draft / f"{log.name}.{age}.gz").write_bytes(gzip.compress(text, 6))
        draft.rename(rotations)
    return rotations


def hostile(folder: Path) -> Iterator[tuple[str, Path]]:
    """Inputs past the limits, each with one good block after it."""
    header, *_ = logs.block(next(logs.requests(seed=3)))
    mark = header[header.index("Trace[") : header.index("]:") + 2]
    cases: dict[str, Callable[[], str]] = {
        "300 MB header": lambda: header.replace(logs.AGENT, "x" * 300 * MB),
        "300 MB of NULs": lambda: "\0" * 300 * MB,
        "300,000 nested openings": lambda: header + f'\n{mark} ["N" 0ms (00:00:09.000)' * 300_000,
        "3 million orphan lines": lambda: "\n".join(
            f'Trace[{number}]: ---"Step" 1ms (00:00:09.000)' for number in range(3_000_000)
        ),
    }
    path = folder / "hostile.log"
    for name, text in cases.items():
        path.write_text("\n".join([text(), *logs.block(next(logs.requests())), ""]))
        yield name, path
    path.unlink()
