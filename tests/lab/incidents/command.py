"""Injects root causes under a steady load, with quiet gaps between, and keeps every log."""

from __future__ import annotations

import argparse
import json
import os
import random
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import output
from cluster.apiserver import ONE_OF_SEVERAL, Apiserver
from cluster.etcd import Member, leader_of, start_members
from cluster.objects import CONFIG_MAP, SECRET, Kind
from cluster.process import Site, binary_version, open_site
from cluster.scheduler import Scheduler
from cluster.webhooks import WebhookServer
from incidents import population
from incidents.faults import FAULTS, NEED_PEERS, TAKE_VICTIM, Details, Lab, Victim
from incidents.traffic import Traffic, suffered

CALM_SECONDS = 2.0  # an incident is over when no request has suffered for this long
GAP_SECONDS = (4.5, 6.0)


@dataclass(frozen=True)
class Injection:
    cause: str
    victim: Victim | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--members", type=int, choices=(1, 3), default=3, help="etcd members")
    add("--apiservers", type=int, choices=(1, 2, 3), default=1)
    add("--local-etcd", action="store_true", help="each apiserver uses only its own member")
    add("--scheduler", type=Path, help="kube-scheduler binary, to run beside etcd's first leader")
    add("--verbosity", type=int, default=0, help="the apiserver's -v")
    add("--seed", type=int, default=1, help="picks order, victims and strengths")
    add("--fault-seconds", type=float, help="how long a steady fault lasts (default: 3.5 to 5.5)")
    add("--sync-seconds", type=float, help="how long a slow disk syncs (default: 0.35 to 1.6)")
    add("--lead-in", type=float, default=5, metavar="SECONDS", help="quiet time at the start")
    add(
        "--cause",
        nargs="*",
        type=incident,
        metavar="NAME[:VICTIM][+...]",
        help=f"the incidents (default: one of each; none gives a quiet run): {', '.join(FAULTS)}."
        f" + joins causes that happen at once. {', '.join(TAKE_VICTIM)} take a victim:"
        f" {', '.join(victim.value for victim in Victim)}",
    )


def incident(text: str) -> list[Injection]:
    injections = []
    for part in text.split("+"):
        cause, _, victim = part.partition(":")
        if cause not in (TAKE_VICTIM if victim else FAULTS):
            raise ValueError(part)
        injections.append(Injection(cause, Victim(victim) if victim else None))
    return injections


def run(args: argparse.Namespace) -> None:
    plan = _plan(args)
    version = binary_version(args.apiserver)
    with open_site(args.out) as site:
        lab = _start(args, site, {injection.cause for causes in plan for injection in causes})
        ids = {m.name: f"{int(m.status()['header']['member_id']):x}" for m in lab.members}
        actors = population.everyday_actors(version)
        if lab.scheduler is None:
            actors.append(population.scheduler_stand_in(version))
        with lab.traffic.running(actors):
            lab.traffic.wait_for_calm(time.time(), CALM_SECONDS)
            start = time.time()
            time.sleep(args.lead_in)
            incidents = [_run_incident(lab, causes) for causes in lab.rng.sample(plan, len(plan))]
            end = time.time()

    outcomes = sorted(lab.traffic.outcomes, key=lambda outcome: outcome.start)
    hit = sum(outcome.end >= start and suffered(outcome) for outcome in outcomes)
    meta = {
        "version": version,
        "etcd_version": binary_version(args.etcd),
        "verbosity": args.verbosity,
        "seed": args.seed,
        "start": output.timestamp(start),
        "end": output.timestamp(end),
        "slow_requests_between_incidents": hit - sum(i["slow_requests"] for i in incidents),
        "member_ids": ids,
        "flags": {server.name: server.flags for server in (*lab.apiservers, *lab.members)},
    }
    output.write_json(args.out / "meta.json", meta)
    output.write_json(args.out / "incidents.json", incidents)
    output.write_json_lines(args.out / "requests.jsonl", map(output.describe, outcomes))
    merge_audit_logs([server.audit_log for server in lab.apiservers], args.out / "audit.jsonl")
    output.compress_logs(args.out)
    print(f"{len(incidents)} incidents in {args.out}")


def _plan(args: argparse.Namespace) -> list[list[Injection]]:
    def is_possible(injection: Injection) -> bool:
        needs_peers = injection.cause in NEED_PEERS or injection.victim is Victim.FOLLOWER
        return args.members > 1 or not needs_peers

    if args.local_etcd and args.apiservers != args.members:
        sys.exit("--local-etcd needs as many apiservers as members")
    if args.cause is None:
        return [[injection] for injection in map(Injection, FAULTS) if is_possible(injection)]
    plan: list[list[Injection]] = args.cause
    if not all(is_possible(injection) for causes in plan for injection in causes):
        sys.exit(f"a follower and {', '.join(NEED_PEERS)} need --members 3")
    return plan


def _start(args: argparse.Namespace, site: Site, causes: set[str]) -> Lab:
    rng = random.Random(args.seed)
    bulk = rng.choice((SECRET, CONFIG_MAP))
    members = start_members(site, args.etcd, [f"etcd-{n + 1}" for n in range(args.members)])
    if "defrag" in causes:
        population.load_ballast(leader_of(members), rng)
    apiservers = []
    for n in range(args.apiservers):
        name = "apiserver" if args.apiservers == 1 else f"apiserver-{n + 1}"
        used = [members[n]] if args.local_etcd else members
        flags = [f"--v={args.verbosity}", "--etcd-compaction-interval=40s"]
        if args.apiservers > 1:
            flags.append(ONE_OF_SEVERAL)
        if "expensive-read" in causes:
            flags += _read_from_etcd(bulk, used)
        urls = [member.client_link.url for member in used]
        apiservers.append(Apiserver(site, args.apiserver, name, urls, flags))
        apiservers[-1].start()
    webhooks = WebhookServer(site, args.seed)
    population.install(apiservers[0].setup, webhooks)
    if "expensive-read" in causes:
        population.install_archive(apiservers[0].setup, bulk, rng)
    if "throttled" in causes:
        population.install_fleet(apiservers[0].setup)
    scheduler = None
    if args.scheduler:
        beside_leader = apiservers[members.index(leader_of(members)) % len(apiservers)]
        scheduler = Scheduler(args.scheduler, beside_leader)
        scheduler.start()
    return Lab(
        members=members,
        apiservers=apiservers,
        scheduler=scheduler,
        webhooks=webhooks,
        traffic=Traffic(apiservers, args.seed),
        bulk=bulk,
        rng=rng,
        fault_seconds=args.fault_seconds,
        sync_seconds=args.sync_seconds,
    )


def _read_from_etcd(kind: Kind, members: Sequence[Member]) -> list[str]:
    """Flags that bypass the watch cache, and the links too, which are slow with bulk."""
    urls = ";".join(member.url for member in members)
    return [
        f"--etcd-servers-overrides=/{kind.plural}#{urls}",
        f"--watch-cache-sizes={kind.plural}#0",
    ]


def _run_incident(lab: Lab, injections: Sequence[Injection]) -> dict[str, Any]:
    """The window runs from the injection until the last request that suffered has ended."""
    leader = leader_of(lab.members)
    term, start = int(leader.status()["raftTerm"]), time.time()
    first, *also = causes = _inject_together(lab, injections)
    lifted = time.time()
    end = lab.traffic.wait_for_calm(lifted, CALM_SECONDS)
    hit = [o for o in lab.traffic.outcomes if o.end >= start and suffered(o)]
    culprits = {cause.get("culprit") for cause in causes}
    described = {
        "start": output.timestamp(start),
        "end": output.timestamp(end),
        **first,
        **({"also": also} if also else {}),
        "slow_requests": len(hit),
        "slow_bystanders": sum(o.request.user_agent not in culprits for o in hit),
        "lifted": output.timestamp(lifted),
        "leader": leader.name,
        "new_terms": int(leader_of(lab.members).status()["raftTerm"]) - term,
        "host_load": round(os.getloadavg()[0], 1),
    }
    if lab.scheduler:
        described["scheduler_exited"] = lab.scheduler.has_exited()
    print(described, file=sys.stderr)
    time.sleep(max(0.0, end + lab.between(*GAP_SECONDS) - time.time()))
    if lab.scheduler and lab.scheduler.has_exited():
        lab.scheduler.start()
    return described


def _inject_together(lab: Lab, injections: Sequence[Injection]) -> list[Details]:
    def inject(injection: Injection, seed: float) -> Details:
        own = replace(lab, rng=random.Random(seed), victim=injection.victim)
        return {"cause": injection.cause} | FAULTS[injection.cause](own)

    with ThreadPoolExecutor(len(injections)) as pool:
        return list(pool.map(inject, injections, [lab.rng.random() for _ in injections]))


def merge_audit_logs(logs: Sequence[Path], merged: Path) -> None:
    lines = [line for log in logs for line in log.read_bytes().splitlines(keepends=True)]
    for log in logs:
        log.unlink()
    whole = [line for line in lines if line.endswith(b"\n")]
    merged.write_bytes(b"".join(sorted(whole, key=lambda line: json.loads(line)["stageTimestamp"])))
