"""Makes the logs of a busy control plane, in which nearly all bytes are quick audit events.

Each hour holds one of the lab's captures, with 13 incidents, under new ids. The rest of the hour is
that capture's quick requests at 100 a second, from 2,000 nodes.
"""

from __future__ import annotations

import gzip
import json
import random
import re
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import logs
from files import MB

CAPTURE = Path(__file__).resolve().parents[2] / "tests/fixtures/incidents/1.34.3-v2-etcd3.6"
CAPTURES_HOUR = datetime(2026, 12, 31, 13)
# The capture lies between these two times in its hour.
CAPTURE_BEGINS, CAPTURE_ENDS = timedelta(minutes=29, seconds=50), timedelta(minutes=33)
HOUR = timedelta(hours=1)
PER_SECOND = 100
NODES = 2000
FIRST_PART_OF_A_UUID = re.compile(r"\b[0-9a-f]{8}(?=-[0-9a-f]{4}-4[0-9a-f]{3}-)")
Event = dict[str, Any]


def capture() -> dict[str, str]:
    paths = [*CAPTURE.glob("*.log.gz"), CAPTURE / "audit.jsonl.gz"]
    return {path.name.split(".")[0]: gzip.decompress(path.read_bytes()).decode() for path in paths}


def events() -> list[Event]:
    return [json.loads(line) for line in capture()["audit"].splitlines() if line.endswith("}")]


def in_hour(number: int, text: str) -> str:
    """A part of the capture, as the hour with this number has it."""
    hour = logs.BEGINNING + HOUR * number
    for form in ("%FT%H:", "%d-%b-%Y %H:", "%m%d %H:", "(%H:"):
        text = text.replace(CAPTURES_HOUR.strftime(form), hour.strftime(form))
    return FIRST_PART_OF_A_UUID.sub(
        lambda found: f"{(int(found[0], 16) + number * 2654435761) % 2**32:08x}", text
    )


def seconds(event: Event) -> float:
    keys = ("requestReceivedTimestamp", "stageTimestamp")
    start, end = (datetime.strptime(event[key], "%Y-%m-%dT%H:%M:%S.%fZ") for key in keys)
    return (end - start).total_seconds()


def slow_audit_id(hour: int) -> str:
    slowest = max((event for event in events() if event["verb"] == "update"), key=seconds)
    return in_hour(hour, slowest["auditID"])


def template(event: Event) -> str:
    holes = {"auditID": "@id@", "requestReceivedTimestamp": "@start@", "stageTimestamp": "@end@"}
    text = logs.compact(event | holes).replace("%", "%%")
    return re.sub(r"@(\w+)@", r"%(\1)s", re.sub(r"node-\d+", "node-@node@", text)) + "\n"


def quick(
    templates: list[str], rng: random.Random, start: datetime, end: datetime
) -> Iterator[str]:
    for second in range(int((end - start).total_seconds())):
        stamp = f"{start + timedelta(seconds=second):%FT%T}"
        for micros in sorted(rng.sample(range(20_000, 1_000_000), PER_SECOND)):
            bits = f"{rng.getrandbits(128):032x}"
            yield rng.choice(templates) % {
                "id": f"{bits[:8]}-{bits[8:12]}-4{bits[13:16]}-a{bits[17:20]}-{bits[20:]}",
                "start": f"{stamp}.{micros - rng.randrange(800, 20_000):06}Z",
                "end": f"{stamp}.{micros:06}Z",
                "node": rng.randrange(NODES),
            }


def is_quick(event: Event) -> bool:
    is_fine = event["responseStatus"]["code"] == 200
    return bool(event["verb"] != "watch" and is_fine and seconds(event) < 0.02)


def make(cache: Path, megabytes: int) -> Path:
    """A folder of whole hours, whose audit log has at least this size."""
    folder, draft = cache / f"plane-{megabytes}", cache / "plane.tmp"
    if folder.exists():
        return folder
    draft.mkdir(exist_ok=True)
    # The first events are those of the server's start.
    templates = [template(event) for event in events()[500:] if is_quick(event)]
    texts, rng, number = capture(), random.Random(1), 0
    with ExitStack() as stack:
        out = {name: stack.enter_context((draft / f"{name}.log").open("w")) for name in texts}
        while out["audit"].tell() < megabytes * MB:
            hour = logs.BEGINNING + HOUR * number
            out["audit"].writelines(quick(templates, rng, hour, hour + CAPTURE_BEGINS))
            for name, text in texts.items():
                out[name].write(in_hour(number, text))
            out["audit"].writelines(quick(templates, rng, hour + CAPTURE_ENDS, hour + HOUR))
            number += 1
    return draft.rename(folder)
