"""Runs three nodes under a steady load, and makes the disk of one slow for each line of input."""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path

from cluster import access
from cluster.apiserver import ADMIN, ONE_OF_SEVERAL, VIEWER, Apiserver
from cluster.etcd import leader_of, start_members
from cluster.process import binary_version, open_site
from cluster.webhooks import WebhookServer
from incidents import population
from incidents.command import CALM_SECONDS
from incidents.traffic import Traffic

NODES = (1, 2, 3)
SYNC_SECONDS = 1.3  # etcd names its disk only for a sync of over 1 s
FAULT_SECONDS = 8.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=1, help="picks the requests")
    parser.add_argument(
        "--kubelets", type=Path, metavar="SOCKET", help="turn RBAC on, and reach the nodes there"
    )


def run(args: argparse.Namespace) -> None:
    with open_site(args.out) as site:
        members = start_members(site, args.etcd, [f"etcd-{node}" for node in NODES])
        flags = [ONE_OF_SEVERAL, *(access.flags(site, args.kubelets) if args.kubelets else [])]
        servers = [
            Apiserver(site, args.apiserver, f"apiserver-{node}", [member.url], flags)
            for node, member in zip(NODES, members, strict=True)
        ]
        for server in servers:
            server.start()
        if args.kubelets:
            access.grant(servers[0].setup)
            print(f"administrator: {servers[0].write_kubeconfig(ADMIN)}")
            print(f"viewer: {servers[0].write_kubeconfig(VIEWER)}")
        population.install(servers[0].setup, WebhookServer(site, args.seed))
        traffic = Traffic(servers, args.seed)
        with traffic.running(population.everyday_actors(binary_version(args.apiserver))):
            traffic.wait_for_calm(time.time(), CALM_SECONDS)
            print("ready", flush=True)
            for _ in sys.stdin:
                leader = leader_of(members)
                with leader.slow_disk(SYNC_SECONDS):
                    time.sleep(FAULT_SECONDS)
                traffic.wait_for_calm(time.time(), CALM_SECONDS)
                print(f"slow: {leader.name}", flush=True)
