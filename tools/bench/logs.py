"""Makes the benchmark's lines. The same arguments always give the same ones."""

from __future__ import annotations

import itertools
import json
import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

BEGINNING = datetime(2026, 3, 1)
AGENT = "kube-controller-manager/v1.28.13 (linux/amd64) kubernetes/024ab2a/leader-election"
CHATTER = "handler.go:275] Adding GroupVersion flowcontrol.apiserver.k8s.io v1beta3 to the manager"
# When a line was written, and its text.
Line = tuple[datetime, str]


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
    def verb(self) -> str:
        return {"Get": "GET", "Update": "PUT", "Patch": "PATCH"}[self.kind]

    @property
    def url(self) -> str:
        return f"/apis/coordination.k8s.io/v1/namespaces/{self.namespace}/leases/{self.name}"

    @property
    def namespace(self) -> str:
        return f"ns-{self.number % 7}"

    @property
    def name(self) -> str:
        return f"l{self.number % 50}"

    @property
    def key(self) -> str:
        return f"/leases/{self.namespace}/{self.name}"

    @property
    def revision(self) -> int:
        return 1000 + self.number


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
    update = [
        f'{mark} ["GuaranteedUpdate etcd3" audit-id:{request.audit_id},key:{request.key},'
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
        f"verb:{request.verb} ({request.start:%d-%b-%Y} {began}) (total time: {took}ms):",
        *items[request.kind],
        f"{mark} [{took}.123456ms] [{took}.123456ms] END",
    ]


def incident() -> Iterator[Line]:
    """About 680 blocks a megabyte, which make half of the bytes."""
    for request in requests():
        chatter = [f"{request.end:I%m%d %T.%f}       1 {CHATTER}"] * 6
        yield from ((request.end, text) for text in [*block(request), *chatter])


def verbose() -> Iterator[Line]:
    """A server at -v=3: about 10 blocks a megabyte, among request lines."""

    def httplog(request: Request, latency: str) -> str:
        return (
            f'{request.end:I%m%d %T.%f}       1 httplog.go:132] "HTTP" verb="{request.verb}" '
            f'URI="{request.url}" latency="{latency}" userAgent="{AGENT}" '
            f'audit-ID="{request.audit_id}" srcIP="10.0.0.7:41522" resp=200'
        )

    for request, other in zip(requests(), requests(seed=2), strict=True):
        own = [*block(request), httplog(request, f"{request.milliseconds}.2ms")]
        yield from ((request.end, text) for text in [*own, *[httplog(other, "2.1ms")] * 290])


def compact(record: dict[str, object]) -> str:
    return json.dumps(record, separators=(",", ":"))


def audit_event(request: Request, user: str) -> str:
    target = {"resource": "leases", "namespace": request.namespace, "name": request.name}
    revision = {"resourceVersion": str(request.revision)} if request.kind == "Update" else {}
    return compact(
        {
            "kind": "Event",
            "apiVersion": "audit.k8s.io/v1",
            "level": "Metadata",
            "auditID": request.audit_id,
            "stage": "ResponseComplete",
            "requestURI": f"{request.url}?timeout=5s",
            "verb": request.kind.lower(),
            "user": {"username": user, "groups": ["system:authenticated"]},
            "sourceIPs": [f"10.0.0.{request.number % 9}"],
            "userAgent": AGENT,
            "objectRef": {**target, "apiGroup": "coordination.k8s.io", **revision},
            "responseStatus": {"metadata": {}, "code": 200},
            "requestReceivedTimestamp": f"{request.start:%FT%T.%fZ}",
            "stageTimestamp": f"{request.end + timedelta(microseconds=400):%FT%T.%fZ}",
            "annotations": {
                "authorization.k8s.io/decision": "allow",
                "authorization.k8s.io/reason": "RBAC: allowed by ClusterRoleBinding " * 4,
            },
        }
    )


def audit() -> Iterator[Line]:
    """Metadata events: one for each request of the incident log, and 7 fast ones after each."""
    quick = requests(seed=4)
    for request in requests():
        yield request.end, audit_event(request, "system:kube-controller-manager")
        for other in itertools.islice(quick, 7):
            fast = replace(other, start=request.end, milliseconds=3)
            yield fast.end, audit_event(fast, f"system:node:n{other.number % 20}")


def slow_audit() -> Iterator[Line]:
    """Events of slow requests alone, from 50,000 users."""
    for request in requests():
        yield request.end, audit_event(request, f"system:node:n{request.number % 50_000}")


def etcd_records(request: Request) -> Iterator[dict[str, object]]:
    """What etcd 3.5 logs of the call that a request waited for."""
    key, number = f"/registry{request.key}", request.block_id
    start, end = request.start + timedelta(microseconds=300), request.end
    took = f"{(end - start) / timedelta(milliseconds=1)}ms"
    is_read = request.kind == "Get"
    step = (
        "agreement among raft nodes before linearized reading"
        if is_read
        else "process raft request"
    )
    detail = f"range_begin:{key}; range_end:" if is_read else "read_only:false"
    write = (
        f'compare:<target:MOD key:"{key}" mod_revision:{request.revision} > success:<request_put:'
        f'<key:"{key}" value_size:291 >> failure:<request_range:<key:"{key}" > >'
    )
    content = f'key:"{key}" ' if is_read else write
    heading = {"level": "warn", "ts": f"{end:%FT%T.%fZ}"}
    yield heading | {
        "caller": "traceutil/trace.go:171",
        "msg": f"trace[{number}] {'range' if is_read else 'transaction'}",
        "detail": f"{{{detail}; response_revision:{request.revision + 1}; }}",
        "duration": took,
        "start": f"{start:%FT%T.%fZ}",
        "end": f"{end:%FT%T.%fZ}",
        "steps": [f"trace[{number}] '{step}'  (duration: {took})"],
        "step_count": 1,
    }
    yield heading | {
        "caller": "etcdserver/util.go:170",
        "msg": "apply request took too long",
        "took": took if is_read else "120.5ms",
        "expected-duration": "100ms",
        "prefix": "read-only range " if is_read else "",
        "request": content if is_read else f"header:<ID:{number} > txn:<{content}>",
        "response": "range_response_count:1 size:480" if is_read else "size:16",
    }
    yield heading | {
        "caller": "v3rpc/interceptor.go:197",
        "msg": "request stats",
        "start time": f"{start:%FT%T.%fZ}",
        "time spent": took,
        "remote": "127.0.0.1:53174",
        "response type": f"/etcdserverpb.KV/{'Range' if is_read else 'Txn'}",
        "request count": 1,
        "request size": 342,
        "response count": int(is_read),
        "response size": 38,
        "request content": content,
    }


def etcd() -> Iterator[Line]:
    """Three records for each request of the incident log, and a slow sync in each stall."""
    for request in requests():
        records = list(etcd_records(request))
        if request.number % 5 == 0:
            sync = {"caller": "wal/wal.go:805", "msg": "slow fdatasync", "took": "2.9s"}
            records.append({"level": "warn", "ts": f"{request.end:%FT%T.%fZ}", **sync})
        yield from ((request.end, compact(record)) for record in records)
