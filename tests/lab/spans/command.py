"""Makes requests slow in many ways, and records the log with the apiserver's own spans."""

from __future__ import annotations

import argparse
import json
import random
import sys
import time
from pathlib import Path
from zoneinfo import ZoneInfo

import output
from cluster import objects
from cluster.apiserver import ADMIN, Apiserver
from cluster.etcd import start_members
from cluster.kms import KmsPlugin
from cluster.process import Site, binary_version, minor_version, open_site
from cluster.scheduler import Scheduler
from cluster.webhooks import WebhookServer
from spans import native, plugin_scenarios, scenarios, scheduler_scenarios, truth
from spans.workload import Workload

FIRST_MINOR_WITH_TRACING = 27
FIRST_MINOR_WITH_PLUGINS = 29  # KMS v2, and v1 of priority and fairness
QUIET_SECONDS = 0.2  # keeps fault windows apart
FLUSH_SECONDS = 1.5  # lets the last native spans arrive
LARGE_LIST_OBJECT_BYTES = 90_000
SCENARIOS = scenarios.ALL | plugin_scenarios.ALL | scheduler_scenarios.ALL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--scheduler", type=Path, help="kube-scheduler binary, to run it and its scenarios")
    add("--no-encryption", action="store_true", help="leave out KMS and its scenarios")
    add("--verbosity", type=int, default=0, help="the apiserver's -v; from 1.31 traces need 2")
    add("--json-logs", action="store_true", help="pass --logging-format=json")
    add("--tz", type=ZoneInfo, default="UTC", metavar="ZONE", help="the servers' time zone")
    add("--seed", type=int, default=1, help="picks order, objects, delays and identities")
    add(
        "--scenario",
        nargs="+",
        choices=SCENARIOS,
        metavar="NAME",
        help=f"scenarios to run, repeats allowed (default: all that can): {', '.join(SCENARIOS)}",
    )
    add("--hold", type=float, default=0, metavar="SECONDS", help="repeat them for this long")
    add("--kubeconfig", type=Path, help="write a kubeconfig for the running apiserver here")
    add("--gzip", action="store_true", help="compress the logs at the end")


def run(args: argparse.Namespace) -> None:
    names = _chosen_scenarios(args)
    with open_site(args.out, args.tz.key) as site:
        receiver = native.Receiver(site)
        lab = _start(args, site, receiver)
        print(f"ready: {lab.apiserver.log}", flush=True)
        _run_scenarios(lab, names, args.hold)
        time.sleep(FLUSH_SECONDS)

    log = lab.apiserver.log.read_text(encoding="utf-8", errors="replace")
    if args.json_logs:
        records = (json.loads(line) for line in log.split("\n") if line.startswith("{"))
        log = "\n".join(record["msg"] for record in records)
    meta = {
        "version": binary_version(args.apiserver),
        "etcd_version": binary_version(args.etcd),
        "verbosity": args.verbosity,
        "log_format": "json" if args.json_logs else "text",
        "tz": args.tz.key,
        "seed": args.seed,
        "scenarios": names,
        "trace_blocks": len(truth.ANY_HEADER.findall(log)),
        "native_traces": _write_truth(args, log, receiver.exports(), lab.witnessed()),
        "flags": lab.apiserver.flags,
    }
    output.write_json(args.out / "meta.json", meta)
    output.write_json(args.out / "causes.json", [window.describe() for window in lab.windows])
    if args.gzip:
        output.compress_logs(args.out)
    print(f"{meta['trace_blocks']} blocks, {meta['native_traces']} native traces in {args.out}")


def _chosen_scenarios(args: argparse.Namespace) -> list[str]:
    possible = list(scenarios.ALL)
    if minor_version(args.apiserver) >= FIRST_MINOR_WITH_PLUGINS:
        possible += plugin_scenarios.ALL
    if args.scheduler:
        possible += scheduler_scenarios.ALL
    if args.no_encryption:
        possible = [name for name in possible if "kms" not in name]
    chosen: list[str] = args.scenario or possible
    if impossible := set(chosen) - set(possible):
        sys.exit(f"these need --scheduler or a newer apiserver: {', '.join(sorted(impossible))}")
    return chosen


def _start(args: argparse.Namespace, site: Site, receiver: native.Receiver) -> Workload:
    minor, rng = minor_version(args.apiserver), random.Random(args.seed)
    [etcd] = start_members(site, args.etcd, ["etcd"])
    webhooks, kms = WebhookServer(site, args.seed), KmsPlugin(site, args.seed)
    flags = [f"--v={args.verbosity}"]
    if args.json_logs:
        flags.append("--logging-format=json")
    if minor >= FIRST_MINOR_WITH_TRACING:
        flags += receiver.apiserver_flags()
    if minor >= FIRST_MINOR_WITH_PLUGINS:
        flags += webhooks.authorization_flags()
    if any("kms" in name for name in _chosen_scenarios(args)):
        flags += kms.apiserver_flags()
    server = Apiserver(site, args.apiserver, "apiserver", [etcd.client_link.url], flags)
    server.start()
    if args.kubeconfig:
        args.kubeconfig.touch(mode=0o600)
        args.kubeconfig.write_text(server.write_kubeconfig(ADMIN).read_text())

    objects.install_namespaces_and_webhooks(server.setup, webhooks)
    objects.install_custom_resource(server, objects.WIDGET)
    objects.install_bulk(server.setup, objects.SECRET, LARGE_LIST_OBJECT_BYTES, rng)
    if minor >= FIRST_MINOR_WITH_PLUGINS:
        objects.install_custom_resource(server, objects.GADGET, webhooks.conversion_settings())
        objects.install_small_priority_level(server.setup)
    scheduler = Scheduler(args.scheduler, server) if args.scheduler else None
    if scheduler:
        server.setup.call("POST", "/api/v1/nodes", scheduler_scenarios.NODE)
        scheduler.start()
    return Workload(server, etcd, webhooks, kms, scheduler, rng)


def _run_scenarios(lab: Workload, names: list[str], hold: float) -> None:
    """Runs each scenario once in shuffled order or, with `hold`, repeats until time is up."""
    deadline = time.monotonic() + hold
    while True:
        for name in lab.rng.sample(names, len(names)):
            print(f"scenario {name}", file=sys.stderr)
            lab.scenario = name
            SCENARIOS[name](lab)
            time.sleep(QUIET_SECONDS)
            if hold and time.monotonic() >= deadline:
                return
        if not hold:
            return


def _write_truth(
    args: argparse.Namespace,
    log: str,
    exports: list[native.Batch],
    witnessed: list[truth.Witnessed],
) -> int:
    """Returns the number of native traces that are kept: those of blocks and of slow requests."""
    spans = native.linked_spans(exports)
    blocks, requests = list(truth.logged_blocks(log, args.tz, spans)), truth.slow_requests(spans)
    kept = {block.span.trace_id for block in blocks} | {span.trace_id for span in requests}
    files = {
        "truth.jsonl": [truth.describe_block(block, witnessed) for block in blocks],
        "request-truth.jsonl": [truth.describe_request(span, witnessed) for span in requests],
        "native.jsonl": list(native.keep_traces(exports, kept)),
    }
    for name, rows in files.items():
        if rows:
            output.write_json_lines(args.out / name, rows)
    return len(kept)
