"""One function per fault or decoy. Each injects it, lifts it, and returns the truth about it."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

from cluster import objects
from cluster.client import MERGE_PATCH, Request
from cluster.objects import CONFIG_MAP, DEPLOYMENT, SECRET, SERVICE, SERVICE_ACCOUNT
from cluster.process import Server
from outages import backends, host, population
from outages.authority import EXPIRED, Authority
from outages.clients import flood, succeeded
from outages.kubelet import event
from outages.names import Names, program
from outages.plane import Need, Plane
from outages.population import API_SERVICE, TOUCH, Population
from outages.servers import SecureMember

HELM = "helm/3.16.2"
MEMORY_LIMIT_BYTES = 3 << 30
TOKEN_CACHE_SECONDS = 10


@dataclass(frozen=True)
class Truth:
    reasons: Sequence[str]  # none for a decoy
    subject: str
    note: str
    symptoms: Sequence[str] = ()  # reasons that state something true, but not the root cause


@dataclass(frozen=True)
class Lab:
    plane: Plane
    people: Population
    names: Names
    rng: random.Random
    strength: float

    def dose(self, low: float, high: float) -> float:
        """A delay or a size, scaled by --strength."""
        return round(self.between(low, high) * self.strength, 2)

    def between(self, low: float, high: float) -> float:
        return round(self.rng.uniform(low, high), 2)

    def hold(self, low: float = 9, high: float = 14) -> None:
        time.sleep(self.between(low, high))

    def flood(self, user_agent: str, requests: Sequence[Request], seconds: float) -> int:
        """Against the first apiserver. Returns how many of the requests succeeded."""
        outcomes = flood(self.people.suspects[user_agent], requests, seconds)
        self.people.crowd.outcomes.extend(outcomes)
        return sum(map(succeeded, outcomes))

    def nudge_metrics(self) -> None:
        """Stands for the change of endpoints that makes an apiserver probe the backend at once."""
        self.people.patch(SERVICE.path(backends.NAMESPACE, self.plane.metrics.name), TOUCH)


Fault = Callable[[Lab], Truth]
FAULTS: dict[str, Fault] = {}
NEEDS: dict[str, Sequence[Need]] = {}


def fault(*needs: Need) -> Callable[[Fault], Fault]:
    def register(function: Fault) -> Fault:
        name = function.__name__.replace("_", "-")
        FAULTS[name], NEEDS[name] = function, needs
        return function

    return register


# What the apiserver calls


@fault()
def metrics_hang(lab: Lab) -> Truth:
    with lab.plane.metrics.hanging():
        lab.hold(4, 7)
        lab.nudge_metrics()
        lab.hold(12, 15)
    lab.nudge_metrics()
    return Truth(["aggregated-api"], "metrics.k8s.io", f"the backend of {API_SERVICE} hangs")


@fault()
def metrics_refused(lab: Lab) -> Truth:
    with lab.plane.metrics.down():
        lab.hold(1, 3)
        lab.nudge_metrics()
        lab.hold()
    lab.nudge_metrics()
    return Truth(["aggregated-api"], "metrics.k8s.io", f"the backend of {API_SERVICE} refuses")


@fault()
def webhook_refused(lab: Lab) -> Truth:
    with lab.plane.admission.down():
        lab.hold(7, 11)
    return Truth(["webhook"], lab.names.webhook, "nothing listens behind a fail-closed webhook")


@fault()
def webhook_certificate(lab: Lab) -> Truth:
    backend = lab.plane.admission
    how, ca, lifetime = _bad_issuer(lab, lab.plane.ca)
    with backend.presenting(ca.issue("bad", backend.host, "", [backend.host], lifetime)):
        lab.hold(7, 11)
    return Truth(["webhook"], lab.names.webhook, f"a fail-closed webhook's certificate is {how}")


@fault()
def conversion_down(lab: Lab) -> Truth:
    """A change to the definition makes the apiserver build the watch cache anew."""
    upgrade = {"spec": {"names": {"categories": [f"release{lab.rng.randrange(1000)}"]}}}
    with lab.plane.conversion.down():
        lab.people.patch(f"{population.CRDS}/{lab.names.crd}", upgrade)
        lab.hold(12, 16)
    return Truth(["conversion"], lab.names.group, f"{lab.names.crd} is updated, its webhook down")


@fault(Need.AUDIT_WEBHOOK)
def audit_slow(lab: Lab) -> Truth:
    delay = lab.dose(0.7, 1.5)
    with lab.plane.audit_sink.slow(delay, delay * 1.3):
        lab.hold()
    return Truth(["audit-backend"], "", f"a blocking audit webhook takes {delay} s or more")


@fault()
def token_review_slow(lab: Lab) -> Truth:
    delay = lab.dose(1.2, 3)
    with lab.plane.token_review.slow(delay, delay * 1.3):
        lab.hold()
    return Truth(["auth"], "", f"the token-review webhook takes {delay} s or more")


# Credentials and flow control


@fault()
def certificates_expire(lab: Lab) -> Truth:
    victims = lab.rng.sample(lab.plane.kubelets, int(lab.dose(16, len(lab.plane.kubelets))))
    for kubelet in victims:
        kubelet.renew_certificate(lifetime=2)
    lab.hold(14, 18)
    for kubelet in victims:
        kubelet.renew_certificate()
    return Truth(["credentials"], "", f"the client certificates of {len(victims)} nodes run out")


@fault()
def tokens_invalid(lab: Lab) -> Truth:
    """As after a chart is removed and installed again under running pods."""
    setup, namespace = lab.plane.setup, lab.names.tenants
    for name in lab.people.tenants:
        setup.call("DELETE", SERVICE_ACCOUNT.path(namespace, name))
        setup.call("POST", SERVICE_ACCOUNT.path(namespace), SERVICE_ACCOUNT.manifest(name))
    lab.hold(TOKEN_CACHE_SECONDS + 5, TOKEN_CACHE_SECONDS + 9)
    for account in lab.people.tenants.values():
        lab.people.issue_token(account, namespace)
    count = len(lab.people.tenants)
    return Truth(["credentials"], "", f"{count} service accounts are made anew under their tokens")


@fault(Need.FEW_SEATS)
def level_queues(lab: Lab) -> Truth:
    return _shrink_level(lab, {}, "queues")


@fault(Need.FEW_SEATS)
def level_rejects(lab: Lab) -> Truth:
    return _shrink_level(lab, {"limitResponse": {"type": "Reject", "queuing": None}}, "rejects")


def _shrink_level(lab: Lab, change: dict[str, object], verb: str) -> Truth:
    path = f"{population.LEVELS}/{lab.names.level}"
    lab.people.patch(path, {"spec": {"limited": {"nominalConcurrencyShares": 1, **change}}})
    lab.hold()
    lab.people.patch(path, {"spec": {"limited": population.USUAL_LIMITS}})
    note = f"the level {lab.names.level} is cut to one seat, and {verb} its usual traffic"
    return Truth(["flow-control"], "", note)


# Load, and the apiserver's process


@fault(Need.BULK)
def lists_then_oom(lab: Lab) -> Truth:
    """The kill comes at a memory limit, or after some seconds if that is never reached."""
    server, parallel = lab.plane.apiservers[0], int(lab.dose(25, 40))
    lists = [Request("GET", "/api/v1/secrets", patience=60)] * parallel
    before, deadline = host.resident_bytes(server), time.time() + lab.between(9, 12)
    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(lab.flood, lab.names.lister, lists, 60)
        while (peak := host.resident_bytes(server)) < MEMORY_LIMIT_BYTES and time.time() < deadline:
            time.sleep(0.05)
        server.kill()
    lab.hold(1, 2)
    server.start()
    note = (
        f"{parallel} parallel lists of all Secrets (53 MB); {server.name} grows from {before >> 20}"
        f" to {peak >> 20} MB and is killed after {finished.result()} of them have finished"
    )
    return Truth(["heavy-client"], program(lab.names.lister), note, ["apiserver-restart"])


@fault(Need.BULK)
def apiserver_kill(lab: Lab) -> Truth:
    server = lab.plane.apiservers[0]
    server.kill()
    lab.hold(1, 3)
    server.start()
    return Truth(["apiserver-restart"], server.name, "SIGKILL under usual load; clients list again")


@fault(Need.BULK)
def hot_writes(lab: Lab) -> Truth:
    workers = int(lab.dose(190, population.STATE_OBJECTS))
    paths = (CONFIG_MAP.path(lab.names.apps, f"state-{n}") for n in range(workers))
    writes = [Request("PATCH", path, TOUCH, MERGE_PATCH) for path in paths]
    done = lab.flood(lab.names.writer, writes, lab.between(8, 11))
    note = f"{workers} workers patch ConfigMaps of 20 kB without a pause, {done} times"
    return Truth(["heavy-client"], program(lab.names.writer), note)


@fault()
def event_flood(lab: Lab) -> Truth:
    workers, name = int(lab.dose(380, 480)), program(lab.names.reporter)
    pod = {"namespace": lab.names.apps, "name": "task"}
    report = event(pod, "SyncFailed", "cannot reconcile: try again. " * 300, name)
    done = lab.flood(lab.names.reporter, [report] * workers, lab.between(7, 9))
    return Truth(["heavy-client"], name, f"{workers} workers create {done} Events of 9 kB")


@fault()
def cpu_quota(lab: Lab) -> Truth:
    server, cores = (
        lab.rng.choice(lab.plane.apiservers),
        round(lab.rng.uniform(0.015, 0.025) / lab.strength, 3),
    )
    with host.cpu_limit(server, cores) as counters:
        lab.hold(12, 16)
        counts = dict(line.split() for line in counters.read_text().splitlines())
    note = f"CFS quota of {cores} cores: {counts['nr_throttled']} of {counts['nr_periods']} periods"
    return Truth(["apiserver-paused"], server.name, f"{note} throttled")


@fault()
def host_freeze(lab: Lab) -> Truth:
    """The nodes and other clients are on other hosts, and run on."""
    return _freeze(lab, with_clients=False)


@fault()
def lone_host_freeze(lab: Lab) -> Truth:
    """As in a cluster of one machine."""
    return _freeze(lab, with_clients=True)


def _freeze(lab: Lab, with_clients: bool) -> Truth:
    seconds = lab.dose(5, 15)
    host.freeze(lab.plane.site, seconds, with_clients)
    clients = "and so are its clients" if with_clients else "while its clients run on"
    note = f"the whole control plane is suspended for {seconds} s, {clients}"
    return Truth(["host-paused"], "", note, ["etcd-election", "etcd-paused", "apiserver-paused"])


# etcd


@fault()
def etcd_certificate(lab: Lab) -> Truth:
    """A rotation gone wrong. etcd reads the files at each handshake: the cure is no restart."""
    how, ca, lifetime = _bad_issuer(lab, lab.plane.etcd_ca)
    victims = lab.plane.members[:1] if lab.plane.shape.local_etcd else lab.plane.members
    for member in victims:
        ca.issue(member.name, member.name, lifetime=lifetime)
        member.restart_cleanly()
    lab.hold(8, 11)
    for member in victims:
        lab.plane.etcd_ca.issue(member.name, member.name)
    note = f"{_listed(victims)} restarted with a serving certificate that is {how}"
    return Truth(["etcd-tls"], "", note, ["etcd-unreachable", "etcd-election"])


@fault()
def etcd_client_certificate(lab: Lab) -> Truth:
    """Open connections outlive a certificate, so it is a restart that shows the trouble."""
    server, user = lab.plane.apiservers[-1], "kube-apiserver-etcd-client"
    lab.plane.etcd_ca.issue(f"{server.name}-etcd-client", user, lifetime=EXPIRED)
    server.kill()
    Server.start(server)
    server.process.wait(60)
    lab.plane.etcd_ca.issue(f"{server.name}-etcd-client", user)
    server.start()
    note = f"{server.name} restarts with an expired client certificate for etcd, and exits"
    return Truth(["etcd-tls"], "", note, ["etcd-unreachable", "apiserver-restart"])


@fault(Need.SMALL_QUOTA)
def quota_fill(lab: Lab) -> Truth:
    """The cure is the usual one: delete, compact, defragment, disarm."""
    plane, namespace, size = lab.plane, "reports", lab.rng.randrange(500_000, 900_000)
    objects.create_namespace(plane.setup, namespace)
    session = lab.people.crowd.session(lab.people.suspects[lab.names.filler])
    blob = {"metadata": {"generateName": "report-"}, "stringData": {"report": "x" * size}}
    stored = 0
    while succeeded(session.send(Request("POST", SECRET.path(namespace), blob))):
        stored += 1
        time.sleep(0.1)
    lab.hold(7, 9)
    plane.setup.send(Request("DELETE", SECRET.path(namespace), patience=60))
    leader = plane.leader()
    leader.call("kv/compaction", revision=leader.status()["header"]["revision"], physical=True)
    time.sleep(1)
    for member in plane.members:
        member.call("maintenance/defragment")
    for alarm in leader.call("maintenance/alarm", action="GET").get("alarms", []):
        leader.call("maintenance/alarm", action="DEACTIVATE", **alarm)
    name, quota = program(lab.names.filler), plane.shape.quota_megabytes
    note = f"{name} stores {stored} Secrets of {size // 1000} kB under a quota of {quota} MB"
    return Truth(["etcd-quota"], name, note, ["etcd-defrag"])


@fault(Need.SMALL_DISKS)
def disk_full_one(lab: Lab) -> Truth:
    return _fill_disks(lab, [lab.rng.choice(lab.plane.members[: len(lab.plane.apiservers)])])


@fault(Need.SMALL_DISKS)
def disk_full_two(lab: Lab) -> Truth:
    return _fill_disks(lab, sorted(lab.rng.sample(lab.plane.members, 2), key=lambda m: m.name))


def _fill_disks(lab: Lab, victims: Sequence[SecureMember]) -> Truth:
    """A member crashes when its database next grows, and is restarted every 3 s.

    Free pages can put that off for minutes, so a few Secrets of a usual size use them up.
    """
    release = {"metadata": {"generateName": "release-"}, "stringData": {"chart": "x" * 150_000}}
    upgrade = Request("POST", SECRET.path(lab.names.apps), release, patience=2)
    servers = range(len(lab.plane.apiservers))
    sessions = [lab.people.crowd.session(lab.people.workload(HELM, server=n)) for n in servers]
    with ExitStack() as stack:
        for member in victims:
            stack.enter_context(host.filled(lab.plane.site.workdir / member.name))

        def have_crashed() -> bool:
            for session in sessions:
                session.send(upgrade)
            time.sleep(0.5)
            return all(member.has_exited() for member in victims)

        lab.plane.apiservers[0].wait_until(have_crashed, "has lost the members")
        for _ in range(lab.rng.randint(2, 3)):
            time.sleep(3)
            for member in filter(SecureMember.has_exited, victims):
                member.launch()
        time.sleep(2)
    for member in filter(SecureMember.has_exited, victims):
        member.launch()
    for member in victims:
        member.wait_for_leader()
    subject = victims[0].name if len(victims) == 1 else "etcd-"
    note = f"another file fills the disk of {_listed(victims)}, and the database cannot grow"
    symptoms = ["etcd-unreachable", "etcd-election", *(["etcd-quorum"] if len(victims) > 1 else [])]
    return Truth(["etcd-disk-full"], subject, note, symptoms)


@fault(Need.CABLES)
def member_cut(lab: Lab) -> Truth:
    """As behind a firewall that drops. Wants --local-etcd."""
    return _cut_off(lab, resets=False)


@fault(Need.CABLES)
def member_reset(lab: Lab) -> Truth:
    """As behind a firewall that rejects. Wants --local-etcd."""
    return _cut_off(lab, resets=True)


def _cut_off(lab: Lab, resets: bool) -> Truth:
    """The victim is a member that an apiserver uses: the leader, if that is one of them."""
    used, leader = lab.plane.members[: len(lab.plane.apiservers)], lab.plane.leader()
    victim, role = (leader, "leader") if leader in used else (lab.rng.choice(used), "follower")
    with ExitStack() as stack:
        for member in lab.plane.members:
            is_cut = (lambda _: True) if member is victim else victim.dialled_from
            stack.enter_context(member.peer_link.cut(is_cut, resets))
        lab.hold(10, 16)
    note = f"the {role} {victim.name} is cut off from its peers, but not from its apiserver"
    return Truth(["etcd-peers"], victim.name, note, ["etcd-election"])


@fault()
def slow_disk(lab: Lab) -> Truth:
    """A cause of the `incidents` command, for use in pairs."""
    leader, delay = lab.plane.leader(), lab.dose(1.05, 1.4)
    with leader.slow_disk(delay):
        lab.hold(5, 7)
    note = f"each fdatasync of the leader {leader.name} takes {delay} s"
    return Truth(["etcd-disk"], leader.name, note, ["etcd-election"])


# Decoys


@fault()
def rolling_restart(lab: Lab) -> Truth:
    members = lab.plane.members
    for member in lab.rng.sample(members, len(members)):
        if member is lab.plane.leader():
            member.hand_over(lab.rng.choice([other for other in members if other is not member]))
            time.sleep(1)
        member.restart_cleanly()
        lab.hold(3, 5)
    return Truth([], "", "each member in turn hands over the lead if it has it, and is restarted")


@fault()
def big_rollout(lab: Lab) -> Truth:
    namespace, replicas = lab.names.apps, lab.rng.randrange(100, 140)
    lab.people.deploy(namespace, "workers", replicas)
    lab.people.wait_for_rollout(namespace, "workers")
    lab.people.patch(DEPLOYMENT.path(namespace, "workers"), population.RESTART)
    lab.people.wait_for_rollout(namespace, "workers")
    return Truth([], "", f"a Deployment of {replicas} pods is created, then rolled")


@fault()
def snapshot(lab: Lab) -> Truth:
    member = lab.rng.choice(lab.plane.members)
    size = member.save_snapshot()
    time.sleep(2)
    return Truth([], "", f"a snapshot of {size >> 20} MB is read from {member.name}")


@fault()
def quiet(lab: Lab) -> Truth:
    lab.hold(50, 70)
    return Truth([], "", "only the usual traffic")


def _bad_issuer(lab: Lab, right: Authority) -> tuple[str, Authority, float]:
    """What is wrong with a certificate, who signs it, and its lifetime."""
    if lab.rng.random() < 0.5:
        return "expired", right, EXPIRED
    return "from another CA", Authority(lab.plane.site.workdir, "other-ca"), 3600


def _listed(members: Sequence[SecureMember]) -> str:
    return " and ".join(member.name for member in members)
