"""The Collector, as a receiver that discards all and as a peer that ships a log."""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import measure

STACK = Path(__file__).resolve().parents[1] / "stack"


@contextmanager
def collector(config: dict[str, object], port: int) -> Iterator[None]:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump(config, file)
        file.flush()
        with measure.running([STACK, "collector", file.name], port):
            yield


def pipeline(signal: str, receiver: str, exporter: str) -> dict[str, object]:
    return {signal: {"receivers": [receiver], "exporters": [exporter]}}


@contextmanager
def discarding_receiver(port: int) -> Iterator[None]:
    pipelines = pipeline("traces", "otlp", "nop") | pipeline("logs", "otlp", "nop")
    config: dict[str, object] = {
        "receivers": {"otlp": {"protocols": {"grpc": {"endpoint": f"127.0.0.1:{port}"}}}},
        "exporters": {"nop": {}},
        "service": {"telemetry": {"metrics": {"level": "none"}}, "pipelines": pipelines},
    }
    with collector(config, port):
        yield


def filelog_seconds(path: Path, port: int) -> float:
    """From when it is up until it has sent every record but the last, which it holds back."""
    metrics_port = measure.free_port()
    prometheus = {"host": "127.0.0.1", "port": metrics_port}
    multiline = {"line_start_pattern": r"^[IWEF]\d{4} "}
    config: dict[str, object] = {
        "receivers": {
            "filelog": {"include": [str(path)], "start_at": "beginning", "multiline": multiline}
        },
        "exporters": {
            "otlp_grpc": {
                "endpoint": f"127.0.0.1:{port}",
                "tls": {"insecure": True},
                "compression": "none",
                "sending_queue": {"block_on_overflow": True},
            }
        },
        "service": {
            "telemetry": {
                "metrics": {"readers": [{"pull": {"exporter": {"prometheus": prometheus}}}]}
            },
            "pipelines": pipeline("logs", "filelog", "otlp_grpc"),
        },
    }
    records = int(subprocess.check_output(["rg", "-c", multiline["line_start_pattern"], path]))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with collector(config, metrics_port):
        began = time.monotonic()
        while time.monotonic() - began < 600:
            lines = opener.open(f"http://127.0.0.1:{metrics_port}/metrics").read().splitlines()
            sent = (line for line in lines if line.startswith(b"otelcol_exporter_sent_log_records"))
            if sum(float(line.split()[-1]) for line in sent) >= records - 1:
                return time.monotonic() - began
            time.sleep(0.1)
    raise TimeoutError("the filelog receiver did not finish")
