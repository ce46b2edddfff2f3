"""Runs a real control plane on 127.0.0.1, makes it slow on purpose, and keeps what it logs."""

from __future__ import annotations

import argparse
import signal
import sys
from pathlib import Path

import incidents.command
import nodes
import outages.command
import slow_database
import spans.command
import stock

COMMANDS = {
    "spans": spans.command,
    "incidents": incidents.command,
    "slow-database": slow_database,
    "outages": outages.command,
    "stock": stock,
    "nodes": nodes,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="lab", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        add = command.add_argument
        add("--apiserver", type=Path, required=True, help="kube-apiserver binary")
        add("--etcd", type=Path, required=True, help="etcd binary, or kine for slow-database")
        add("--out", type=Path, required=True, help="new or empty directory for the logs")
        module.add_arguments(command)
    args = parser.parse_args()
    if args.out.exists() and any(args.out.iterdir()):
        parser.error(f"{args.out} is not empty")
    args.out.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwinds, which stops the servers
    COMMANDS[args.command].run(args)


if __name__ == "__main__":
    main()
