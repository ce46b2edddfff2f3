"""Runs an apiserver on kine under a steady load, and makes kine's database slow."""

from __future__ import annotations

import argparse
import time
from typing import Any

import output
from cluster.apiserver import Apiserver
from cluster.kine import Kine
from cluster.process import binary_version, open_site
from cluster.webhooks import WebhookServer
from incidents import population
from incidents.command import CALM_SECONDS
from incidents.traffic import Traffic, suffered

FAULTS = {"slow-statement": Kine.slow_down_inserts, "database-locked": Kine.lock_database}
FAULT_SECONDS = 5.0
GAP_SECONDS = 5.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--verbosity", type=int, default=0, help="the apiserver's -v")
    parser.add_argument("--seed", type=int, default=1, help="picks the requests")


def run(args: argparse.Namespace) -> None:
    version = binary_version(args.apiserver)
    with open_site(args.out) as site:
        kine = Kine(site, args.etcd)
        kine.start()
        server = Apiserver(site, args.apiserver, "apiserver", [kine.url], [f"--v={args.verbosity}"])
        server.start()
        population.install(server.setup, WebhookServer(site, args.seed))
        traffic = Traffic([server], args.seed)
        with traffic.running(population.everyday_actors(version)):
            start = traffic.wait_for_calm(time.time(), CALM_SECONDS)
            incidents = [_run_incident(kine, traffic, cause) for cause in FAULTS]
            end = time.time()

    meta = {
        "version": version,
        "kine_version": binary_version(args.etcd),
        "verbosity": args.verbosity,
        "seed": args.seed,
        "start": output.timestamp(start),
        "end": output.timestamp(end),
        "flags": {each.name: each.flags for each in (server, kine)},
    }
    output.write_json(args.out / "meta.json", meta)
    output.write_json(args.out / "incidents.json", incidents)
    output.compress_logs(args.out)
    print(f"{len(incidents)} incidents in {args.out}")


def _run_incident(kine: Kine, traffic: Traffic, cause: str) -> dict[str, Any]:
    time.sleep(GAP_SECONDS)
    start = time.time()
    FAULTS[cause](kine, FAULT_SECONDS)
    lifted = time.time()
    end = traffic.wait_for_calm(lifted, CALM_SECONDS)
    return {
        "start": output.timestamp(start),
        "end": output.timestamp(end),
        "cause": cause,
        "slow_requests": sum(it.end >= start and suffered(it) for it in traffic.outcomes),
        "lifted": output.timestamp(lifted),
    }
