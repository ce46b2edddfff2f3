"""RBAC, and the way from an apiserver to stand-ins for its nodes."""

from __future__ import annotations

import json
from pathlib import Path

from cluster.apiserver import GROUPS, VIEWER
from cluster.client import Client
from cluster.process import Site

RBAC = "/apis/rbac.authorization.k8s.io/v1"


def flags(site: Site, kubelets: Path) -> list[str]:
    """The node proxy refuses a loopback address, so nodes are reached by CONNECT on a socket."""
    connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": str(kubelets)}}}
    egress = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    }
    (site.workdir / "egress.json").write_text(json.dumps(egress))
    return ["--authorization-mode=RBAC", "--egress-selector-config-file=egress.json"]


def grant(client: Client) -> None:
    """The viewer gets the role `view`, and every other user all rights."""
    # The controller manager would fill the role with these rules, and none is running.
    rules = client.call("GET", f"{RBAC}/clusterroles/system:aggregate-to-view")["rules"]
    view = client.call("GET", f"{RBAC}/clusterroles/view")
    client.call("PUT", f"{RBAC}/clusterroles/view", view | {"rules": rules})
    for role, users in (("view", {VIEWER}), ("cluster-admin", set(GROUPS) - {VIEWER})):
        binding = {
            "metadata": {"name": f"lab-{role}"},
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "User", "name": user} for user in sorted(users)],
        }
        client.call("POST", f"{RBAC}/clusterrolebindings", binding)
