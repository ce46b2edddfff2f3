"""Makes the benchmark's logs. The same arguments always give the same bytes."""

from __future__ import annotations

import json
import random
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

MB = 1_000_000
BEGINNING = datetime(2026, 3, 1)
AGENT = "kube-controller-manager/v1.28.13 (linux/amd64) kubernetes/024ab2a/leader-election"
CHATTER = "handler.go:275] Adding GroupVersion flowcontrol.apiserver.k8s.io v1beta3 to the manager"


@dataclass(frozen=True)
class Request:
    number: int
    audit_id: str
    block_id: int
    start: datetime
    milliseconds: int

    @property
    def end(self) -> datetime:
        return self.start + timedelta(milliseconds=self.milliseconds)

    @property
    def kind(self) -> str:
        return ("Get", "Update", "Update", "Patch", "Get")[self.number % 5]

    @property
    def url(self) -> str:
        namespace, name = f"ns-{self.number % 7}", f"l{self.number % 50}"
        return f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"


def requests(seed: int = 1) -> Iterator[Request]:
    """Slow requests in stalls of five, a stall every five seconds."""
    rng = random.Random(seed)
    for number in range(10**9):
        milliseconds = rng.randrange(500, 3000)
        end = BEGINNING + timedelta(seconds=10 + number // 5 * 5, milliseconds=number % 5)
        start = end - timedelta(milliseconds=milliseconds)
        audit_id = str(uuid.UUID(int=rng.getrandbits(128), version=4))
        yield Request(number, audit_id, rng.getrandbits(31), start, milliseconds)


def block(request: Request) -> list[str]:
    mark, took = f"Trace[{request.block_id}]:", request.milliseconds
    began, ended = (f"{time:%T.%f}"[:-3] for time in (request.start, request.end))
    verb = {"Get": "GET", "Update": "PUT", "Patch": "PATCH"}[request.kind]
    update = [
        f'{mark} ["GuaranteedUpdate etcd3" audit-id:{request.audit_id},key:/leases/ns/l,'
        f"type:*coordination.Lease,resource:leases.coordination.k8s.io {took}ms ({began})",
        f'{mark}  ---"Txn call completed" {took - 1}ms ({ended})]',
    ]
    items = {
        "Get": [f'{mark} ---"About to write a response" {took}ms ({ended})'],
        "Update": update,
        "Patch": [*update, f'{mark} ---"Object stored in database" {took - 1}ms ({ended})'],
    }
    return [
        f'{request.end:I%m%d %T.%f}       1 trace.go:236] {mark} "{request.kind}" '
        f"accept:application/vnd.kubernetes.protobuf, */*,audit-id:{request.audit_id},"
        f"client:10.0.0.{request.number % 9},"
        f"protocol:HTTP/2.0,resource:leases,scope:resource,url:{request.url},user-agent:{AGENT},"
        f"verb:{verb} ({request.start:%d-%b-%Y} {began}) (total time: {took}ms):",
        *items[request.kind],
        f"{mark} [{took}.123456ms] [{took}.123456ms] END",
    ]


def incident() -> Iterator[str]:
    """About 680 blocks a megabyte, which make half of the bytes."""
    for request in requests():
        yield from block(request)
        yield from [f"{request.end:I%m%d %T.%f}       1 {CHATTER}"] * 6


def verbose() -> Iterator[str]:
    """A server at -v=3: about 10 blocks a megabyte, among request lines."""
    for request, other in zip(requests(), requests(seed=2), strict=True):
        yield from block(request)
        yield from [
            f'{request.end:I%m%d %T.%f}       1 httplog.go:132] "HTTP" verb="GET" '
            f'URI="{other.url}" latency="2.1ms" userAgent="{AGENT}" '
            f'audit-ID="{other.audit_id}" srcIP="10.0.0.7:41522" resp=200'
        ] * 290


def audit() -> Iterator[str]:
    """Metadata events: one for each request of the incident log, among 75 that were fast."""

    def event(request: Request, audit_id: str) -> str:
        return json.dumps(
            {
                "kind": "Event",
                "apiVersion": "audit.k8s.io/v1",
                "level": "Metadata",
                "auditID": audit_id,
                "stage": "ResponseComplete",
                "requestURI": f"{request.url}?timeout=5s",
                "verb": request.kind.lower(),
                "user": {"username": "system:controller", "groups": ["system:authenticated"]},
                "sourceIPs": ["10.0.0.7"],
                "userAgent": AGENT,
                "objectRef": {"resource": "leases", "apiGroup": "coordination.k8s.io"},
                "responseStatus": {"metadata": {}, "code": 200},
                "requestReceivedTimestamp": f"{request.start:%FT%T.%fZ}",
                "stageTimestamp": f"{request.end:%FT%T.%fZ}",
                "annotations": {
                    "authorization.k8s.io/decision": "allow",
                    "authorization.k8s.io/reason": "RBAC: allowed by ClusterRoleBinding " * 4,
                },
            },
            separators=(",", ":"),
        )

    for request in requests():
        own = event(request, request.audit_id)
        yield own
        yield from (own.replace(request.audit_id[:4], f"z{fast:03}", 1) for fast in range(75))


def document(lines: Iterable[str]) -> Iterator[str]:
    yield '{"events":['
    yield from (f'{{"logStreamName":"api","message":{json.dumps(line)}}},' for line in lines)


FORMS: dict[str, Callable[[], Iterable[str]]] = {
    "incident": lambda: (f"{line}\n" for line in incident()),
    "verbose": lambda: (f"{line}\n" for line in verbose()),
    "audit": lambda: (f"{line}\n" for line in audit()),
    "one-line": lambda: (f"{line} " for line in incident()),
    "cri": lambda: (f"2026-03-01T00:07:00.123456789Z stderr F {line}\n" for line in incident()),
    "document": lambda: document(incident()),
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


def hostile(folder: Path) -> Iterator[tuple[str, Path]]:
    """Inputs past the limits, each with one good block after it."""
    header, *_ = block(next(requests(seed=3)))
    mark = header[header.index("Trace[") : header.index("]:") + 2]
    cases: dict[str, Callable[[], str]] = {
        "300 MB header": lambda: header.replace(AGENT, "x" * 300 * MB),
        "300 MB of NULs": lambda: "\0" * 300 * MB,
        "300,000 nested openings": lambda: header + f'\n{mark} ["N" 0ms (00:00:09.000)' * 300_000,
        "3 million orphan lines": lambda: "\n".join(
            f'Trace[{number}]: ---"Step" 1ms (00:00:09.000)' for number in range(3_000_000)
        ),
    }
    path = folder / "hostile.log"
    for name, text in cases.items():
        path.write_text("\n".join([text(), *block(next(requests())), ""]))
        yield name, path
    path.unlink()
