"""The fastest thing that a user could pick instead: one query in DuckDB that ranks the clients."""

from __future__ import annotations

import importlib
import time
from pathlib import Path

QUERY = """
    select userAgent, verb, count(*), count(*) filter (responseStatus.code = 429),
           sum(epoch(stageTimestamp - requestReceivedTimestamp)) as seconds
    from read_json(?, format = 'newline_delimited', columns = {
        userAgent: 'VARCHAR', verb: 'VARCHAR', responseStatus: 'STRUCT(code INT)',
        stageTimestamp: 'TIMESTAMP', requestReceivedTimestamp: 'TIMESTAMP'})
    group by all order by seconds desc limit 20"""


def query_seconds(audit_log: Path) -> float:
    """Its start-up is left out."""
    # Only this group of the benchmark needs the package.
    with importlib.import_module("duckdb").connect() as connection:
        began = time.perf_counter()
        connection.execute(QUERY, [str(audit_log)]).fetchall()
        return time.perf_counter() - began
