"""kine on SQLite, which stands in for etcd as it does in k3s."""

from __future__ import annotations

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from cluster.pki import LOOPBACK
from cluster.process import Server, Site, free_port, is_listening

DATABASE = "db/state.db"  # kine's default, below its working directory


class Kine(Server):
    def __init__(self, site: Site, binary: Path) -> None:
        self._port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        flags = [f"--listen-address={LOOPBACK}:{self._port}", "--metrics-bind-address=0"]
        super().__init__(site, binary, "kine", flags)

    def start(self) -> None:
        super().start()
        self.wait_until(lambda: is_listening(self._port), "listens")

    def slow_down_inserts(self, seconds: float) -> None:
        """For so long, a trigger makes each INSERT take over the second from which kine logs."""
        with self._connect() as database:
            database.executescript(f"""
                CREATE VIEW counting AS
                    WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 1e7)
                    SELECT count(*) FROM up;
                CREATE TRIGGER slow BEFORE INSERT ON kine
                    WHEN unixepoch('subsec') < {time.time() + seconds}
                    BEGIN SELECT * FROM counting; END;
            """)
        time.sleep(seconds)

    def lock_database(self, seconds: float) -> None:
        """Another writer holds the database, as a vacuum does. kine logs nothing of that wait."""
        with self._connect() as database:
            database.execute("BEGIN IMMEDIATE")
            time.sleep(seconds)

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.site.workdir / DATABASE, timeout=30))
