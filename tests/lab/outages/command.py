"""Runs real controllers on stand-in nodes, and injects the faults that operators meet."""

from __future__ import annotations

import argparse
import os
import random
import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

import output
from cluster.process import binary_version, open_site
from incidents.command import merge_audit_logs
from outages import host
from outages.clients import suffered
from outages.faults import FAULTS, NEEDS, Lab
from outages.names import names_for
from outages.plane import Plane, Shape
from outages.population import Population

CALM_SECONDS = 4.0  # a window is over when no request has suffered for this long
GAP_SECONDS = (12.0, 17.0)
CHAIN_GAP_SECONDS = (1.0, 2.5)

Window = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--apiservers", type=int, choices=(1, 2), default=1)
    add("--local-etcd", action="store_true", help="each apiserver uses only its own member")
    add("--nodes", type=int, default=24, help="stand-in nodes, 16 or more")
    add("--request-received", action="store_true", help="keep that stage in the audit log")
    add("--seed", type=int, default=1, help="picks names, order, victims and strengths")
    add("--strength", type=float, default=1.0, help="below 1, the faults are milder")
    add("--in-order", action="store_true", help="do not shuffle the windows")
    add(
        "--cause",
        nargs="+",
        required=True,
        type=window,
        metavar="NAME[+NAME|,NAME]",
        help=f"the windows: {', '.join(FAULTS)}. + is at once, and a comma is back to back",
    )


def window(text: str) -> str:
    if ("+" in text and "," in text) or not all(cause in FAULTS for cause in _causes(text)):
        raise ValueError(text)
    return text


def run(args: argparse.Namespace) -> None:
    sys.setswitchinterval(0.001)  # the lab's threads stand for separate hosts
    rng, names = random.Random(args.seed), names_for(args.seed)
    plan = args.cause if args.in_order else rng.sample(args.cause, len(args.cause))
    shape = Shape(
        apiserver=args.apiserver,
        etcd=args.etcd,
        apiservers=args.apiservers,
        local_etcd=args.local_etcd,
        request_received=args.request_received,
        quota_megabytes=rng.randrange(56, 88),
        needs={need for text in plan for cause in _causes(text) for need in NEEDS[cause]},
    )
    windows: list[Window] = []
    with open_site(args.out) as site, ExitStack() as stack:
        plane = Plane(site, shape)
        ids = {m.name: f"{int(m.status()['header']['member_id']):x}" for m in plane.members}
        for elector in plane.electors:
            stack.enter_context(elector.supervised())
        lab = Lab(plane, Population(plane, names, args.nodes, args.seed), names, rng, args.strength)
        lab.people.crowd.wait_for_calm(time.time(), 2 * CALM_SECONDS)
        start = time.time()
        lab.hold(*GAP_SECONDS)
        for text in plan:
            windows.append(_run_window(lab, text))
            print(windows[-1], file=sys.stderr)
        end = time.time()
        outcomes = sorted(lab.people.crowd.outcomes, key=lambda outcome: outcome.start)

    hit = sum(outcome.end >= start and suffered(outcome) for outcome in outcomes)
    servers = (*plane.apiservers, *plane.members, *plane.electors)
    meta = {
        "version": binary_version(args.apiserver),
        "etcd_version": binary_version(args.etcd),
        "verbosity": 0,
        "seed": args.seed,
        "strength": args.strength,
        "nodes": args.nodes,
        "request_received": args.request_received,
        "start": output.timestamp(start),
        "end": output.timestamp(end),
        "slow_requests_between_incidents": hit - sum(w["slow_requests"] for w in windows),
        "member_ids": ids,
        "flags": {server.name: server.flags for server in servers},
    }
    output.write_json(args.out / "meta.json", meta)
    output.write_json(args.out / "incidents.json", windows)
    # The ids would be most of the file, so only the requests that suffered keep theirs.
    seen = (o if suffered(o) else replace(o, audit_id=None) for o in outcomes)
    output.write_json_lines(args.out / "requests.jsonl", map(output.describe, seen))
    merge_audit_logs([server.audit_log for server in plane.apiservers], args.out / "audit.jsonl")
    output.compress_logs(args.out)
    print(f"{len(windows)} windows in {args.out}")


def _causes(text: str) -> list[str]:
    return re.split("[+,]", text)


def _run_window(lab: Lab, text: str) -> Window:
    """It lasts until no request suffers, and both leases are held again."""
    plane, crowd = lab.plane, lab.people.crowd
    leader, exits = plane.leader(), [elector.exits for elector in plane.electors]
    term, foreign = int(leader.status()["raftTerm"]), host.foreign_cpu_seconds(plane.site)
    start = time.time()
    parts = _inject(lab, text)
    lifted = time.time()
    end = crowd.wait_for_calm(lifted, CALM_SECONDS)
    while not all(elector.leads() for elector in plane.electors):
        time.sleep(0.5)
        if all(elector.leads() for elector in plane.electors):
            end = crowd.wait_for_calm(time.time(), CALM_SECONDS)
    hit = [o for o in crowd.outcomes if o.end >= start and suffered(o)]
    foreign = host.foreign_cpu_seconds(plane.site) - foreign
    described = {
        "start": output.timestamp(start),
        "end": output.timestamp(end),
        "cause": text,
        "reasons": [reason for part in parts for reason in part["reasons"]],
        "subject": parts[0]["subject"] if len(parts) == 1 else "",
        "note": "; ".join(part["note"] for part in parts),
        "symptoms": sorted({symptom for part in parts for symptom in part["symptoms"]}),
        **({"parts": parts} if len(parts) > 1 else {}),
        "lifted": output.timestamp(lifted),
        "slow_requests": len(hit),
        "slow_bystanders": sum(o.request.user_agent not in lab.people.suspects for o in hit),
        "statuses": Counter(str(o.status) for o in hit),
        "longest_seconds": round(max((o.end - o.start for o in hit), default=0), 2),
        "exited": [e.name for e, was in zip(plane.electors, exits, strict=True) if e.exits > was],
        "leader": leader.name,
        "new_terms": int(plane.leader().status()["raftTerm"]) - term,
        "host_load": round(os.getloadavg()[0], 1),
        "foreign_cores": round(foreign / (time.time() - start), 2),
    }
    time.sleep(max(0.0, end + lab.between(*GAP_SECONDS) - time.time()))
    return described


def _inject(lab: Lab, text: str) -> list[Window]:
    def inject(cause: str, seed: float) -> Window:
        start = output.timestamp(time.time())
        truth = FAULTS[cause](replace(lab, rng=random.Random(seed)))
        return {"start": start, "end": output.timestamp(time.time()), "cause": cause} | asdict(
            truth
        )

    causes = _causes(text)
    seeds = [lab.rng.random() for _ in causes]
    if "+" in text:
        with ThreadPoolExecutor(len(causes)) as pool:
            return list(pool.map(inject, causes, seeds))
    parts: list[Window] = []
    for cause, seed in zip(causes, seeds, strict=True):
        if parts:
            lab.hold(*CHAIN_GAP_SECONDS)
        parts.append(inject(cause, seed))
    return parts
