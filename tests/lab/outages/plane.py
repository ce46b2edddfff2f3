"""The control plane, set up much as kubeadm does it."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from cluster.apiserver import Apiserver
from cluster.etcd import leader_of
from cluster.process import Site
from outages import backends, host
from outages.authority import Authority
from outages.backends import Backend
from outages.kubelet import Kubelet
from outages.servers import Elector, SecureMember

DISK_MEGABYTES = 420


class Need(Enum):
    """What a fault needs from the start of the run."""

    AUDIT_WEBHOOK = auto()
    BULK = auto()
    CABLES = auto()
    FEW_SEATS = auto()
    SMALL_DISKS = auto()
    SMALL_QUOTA = auto()


@dataclass(frozen=True)
class Shape:
    apiserver: Path  # the controller manager and the scheduler stand beside it
    etcd: Path
    apiservers: int
    local_etcd: bool
    request_received: bool
    quota_megabytes: int
    needs: Collection[Need]


class Plane:
    def __init__(self, site: Site, shape: Shape) -> None:
        self.site = site
        self.shape = shape
        self.ca = Authority(site.workdir, "kubernetes-ca")
        self.etcd_ca = Authority(site.workdir, "etcd-ca")
        self.kubelets: list[Kubelet] = []
        self.admission = Backend("admission", self.ca, backends.admit, usual=(0.07, 0.12))
        self.conversion = Backend("conversion", self.ca, backends.convert)
        self.metrics = Backend("metrics-server", self.ca, backends.metrics_api(self.running_pods))
        self.token_review = Backend("token-review", self.ca, backends.review_token)
        self.audit_sink = Backend("audit-sink", self.ca, backends.swallow)
        self.members = self._start_etcd()
        self.apiservers = [self._start_apiserver(n) for n in range(shape.apiservers)]
        self.setup = self.apiservers[0].setup
        manager_flags = [
            "--use-service-account-credentials=true",
            f"--service-account-private-key-file={site.identity.key.name}",
            f"--root-ca-file={site.identity.cert.name}",
            "--flex-volume-plugin-dir=volume-plugins",
        ]
        beside = shape.apiserver.with_name
        self.electors = [
            Elector(beside("kube-controller-manager"), self.apiservers[0], self.ca, manager_flags),
            Elector(beside("kube-scheduler"), self.apiservers[-1], self.ca),
        ]

    def leader(self) -> SecureMember:
        leader = leader_of(self.members)
        return next(member for member in self.members if member is leader)

    def running_pods(self, namespace: str) -> list[str]:
        pods = (pod for kubelet in self.kubelets for pod in kubelet.running.copy())
        return [name for home, name in pods if home == namespace]

    def _start_etcd(self) -> list[SecureMember]:
        needs = self.shape.needs
        members = [
            SecureMember(self.site, self.shape.etcd, name, self.etcd_ca, Need.CABLES in needs)
            for name in ("etcd-1", "etcd-2", "etcd-3")
        ]
        peers = ",".join(f"{member.name}={member.peer_url}" for member in members)
        for member in members:
            member.flags.append(f"--initial-cluster={peers}")
            if Need.SMALL_QUOTA in needs:
                member.flags.append(f"--quota-backend-bytes={self.shape.quota_megabytes << 20}")
            if Need.SMALL_DISKS in needs:
                host.mount_small_disk(self.site, member.name, DISK_MEGABYTES)
            member.start()
        for member in members:
            member.wait_for_leader()
        return members

    def _start_apiserver(self, n: int) -> Apiserver:
        shape = self.shape
        name = "apiserver" if shape.apiservers == 1 else f"apiserver-{n + 1}"
        to_etcd = self.etcd_ca.issue(f"{name}-etcd-client", "kube-apiserver-etcd-client")
        proxy_ca = Authority(self.site.workdir, f"{name}-front-proxy-ca")
        proxy = proxy_ca.issue(f"{name}-front-proxy", "front-proxy-client")
        flags = [
            "--anonymous-auth=true",
            "--authorization-mode=Node,RBAC",
            "--enable-admission-plugins=NodeRestriction",
            "--disable-admission-plugins=",
            "--service-cluster-ip-range=127.96.0.0/16",
            f"--client-ca-file={self.ca.cert.name}",
            f"--etcd-cafile={self.etcd_ca.cert.name}",
            f"--etcd-certfile={to_etcd.cert.name}",
            f"--etcd-keyfile={to_etcd.key.name}",
            f"--proxy-client-cert-file={proxy.cert.name}",
            f"--proxy-client-key-file={proxy.key.name}",
            f"--requestheader-client-ca-file={proxy_ca.cert.name}",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            "--authentication-token-webhook-version=v1",
            f"--authentication-token-webhook-config-file={self._config_for(self.token_review)}",
            f"--audit-policy-file={self._audit_policy()}",
            "--audit-log-maxsize=2000",
        ]
        if shape.apiservers > 1:
            # They share a host name, and would fight over the lease that is named after it.
            flags.append(
                "--feature-gates=APIServerIdentity=false,UnknownVersionInteroperabilityProxy=false"
            )
        if Need.AUDIT_WEBHOOK in shape.needs:
            config = self._config_for(self.audit_sink)
            flags += ["--audit-webhook-mode=blocking", f"--audit-webhook-config-file={config}"]
        if Need.FEW_SEATS in shape.needs:
            flags += ["--max-requests-inflight=160", "--max-mutating-requests-inflight=80"]
        used = [self.members[n]] if shape.local_etcd else self.members
        server = Apiserver(self.site, shape.apiserver, name, [m.secure_url for m in used], flags)
        server.start()
        return server

    def _config_for(self, backend: Backend) -> str:
        config = json.loads(self.site.identity.kubeconfig(backend.url, "unchecked"))
        config["clusters"][0]["cluster"]["certificate-authority-data"] = self.ca.bundle()
        path = self.site.workdir / f"{backend.name}.conf"
        path.write_text(json.dumps(config))
        return path.name

    def _audit_policy(self) -> str:
        probes = ["/healthz*", "/livez*", "/readyz*", "/version", "/metrics"]
        policy = {
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": [] if self.shape.request_received else ["RequestReceived"],
            "rules": [{"level": "None", "nonResourceURLs": probes}, {"level": "Metadata"}],
        }
        path = self.site.workdir / "metadata-policy.json"
        path.write_text(json.dumps(policy))
        return path.name
