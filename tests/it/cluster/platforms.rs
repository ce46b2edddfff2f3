//! Where each distribution keeps its logs, and the command for those whose API has none.

use serde_json::json;

use super::fake::kubeconfig;
use super::http::Response;
use super::*;

/// One node with these programs, each changed by `adapt`.
fn cluster_of(programs: &[&'static str], adapt: impl Fn(Pod) -> Pod) -> Fake {
    let fake = Fake::start(at(NOW));
    for &container in programs {
        fake.run_pod("cp1", &adapt(Pod::new(container, chatter(container, 0..120))));
    }
    fake
}

const ALL: [&str; 4] = ["kube-apiserver", "etcd", "kube-scheduler", "kube-controller-manager"];

#[test]
fn openshift_has_a_namespace_for_each_program_and_no_flag_for_the_audit_log() {
    let fake = cluster_of(&ALL, |pod| Pod {
        namespace: format!("openshift-{}", pod.container).leak(),
        labels: json!({}),
        command: ["/bin/bash", "-ec", "exec hyperkube --openshift-config=/etc/c.yaml"]
            .map(Into::into)
            .into(),
        mount: ("/var/log/kube-apiserver", "/var/log/kube-apiserver"),
        ..pod
    });
    write_audit_file(&fake, "kube-apiserver/audit.log", 0..120, 5000);
    let installer = Pod::new("installer", chatter("installer", 0..1));
    fake.run_pod("cp1", &Pod { namespace: "openshift-etcd", ..installer });
    fake.run("report --from-cluster --check").expect(0, &[]);
    let asked = fake.asked();
    let is_read =
        |name: &str| asked.iter().any(|(it, _)| it.path.ends_with(&format!("/{name}-cp1/log")));
    assert!(ALL.into_iter().all(is_read) && !is_read("installer"));

    fake.forbid("/openshift-etcd/");
    let report = &fake.run("report --from-cluster --json").json()[0];
    assert_has_blind_spot(report, "- 11:00-12:00", "list pods in openshift-etcd");
}

#[test]
fn talos_has_no_pod_for_etcd_so_its_log_may_be_added() {
    let fake = cluster_of(&["kube-apiserver", "kube-scheduler"], |pod| Pod {
        labels: json!({ "k8s-app": pod.container }),
        command: vec!["--audit-log-path=/var/log/audit/kube/kube-apiserver.log".into()],
        mount: ("/var/log/audit/kube", "/var/log/audit/kube"),
        ..pod
    });
    write_audit_file(&fake, "audit/kube/kube-apiserver.log", 0..120, 5000);
    let report =
        fake.run("report --from-cluster --check").expect(3, &["etcd does not run in a pod"]);
    assert!(report.out.contains("talosctl"), "{}", report.out);
    let lines: String = chatter("etcd", 0..120).iter().map(|it| format!("{}\n", it.1)).collect();
    fake.scratch.write("etcd.log", lines);
    fake.run("report --from-cluster etcd.log --check").expect(0, &[]);
}

#[test]
fn an_audit_log_that_is_out_of_reach_is_named() {
    const RKE2: &str = "/var/lib/rancher/rke2/server/logs";
    for (flag, mount, words) in [
        ("--audit-log-path /logs/audit.log", ("/logs", RKE2), RKE2),
        ("--audit-log-path=/logs/../../etc/shadow", ("/logs", "/var/log/a"), "only what is under"),
        ("--v=0", ("/logs", RKE2), "writes no audit log"),
    ] {
        let command = Vec::from_iter(flag.split(' ').map(String::from));
        let fake = cluster_of(&ALL, |pod| Pod { command: command.clone(), mount, ..pod });
        fake.run("report --from-cluster --check").expect(3, &[words]);
        assert!(!fake.asked().iter().any(|(it, _)| it.path.contains("/proxy/")));
    }
}

#[test]
fn a_name_from_the_cluster_leads_nowhere_else() {
    let fake = quiet_cluster();
    fake.run_pod(
        "cp1",
        &Pod { runs: vec![vec![blocks(0..90), blocks(90..120)]], ..Pod::new("etcd", vec![]) },
    );
    fake.inject(|asked, response| {
        if asked.path.ends_with("/etcd/") {
            response.body = br#"<a href="../../0.log.1?x"></a><a href="..\0.log.2"></a>"#.into();
        }
    });
    fake.state.lock().unwrap().pods[1]["spec"]["nodeName"] = "../elsewhere".into();
    fake.run("report --save kept");
    assert!(
        !fake.asked().iter().any(|(it, _)| it.path.contains("..") || it.path.contains("0.log."))
    );
    assert!(!std::path::Path::new(&fake.scratch.path("elsewhere")).exists());
}

#[test]
fn a_hosted_control_plane_gets_its_providers_command() {
    let (start, end) = ("2026-01-02T11:30:00Z", "2026-01-02T12:00:00Z");
    let (gke_time, aks_time) =
        (format!("timestamp>=\"{start}\""), format!("--timespan {start}/{end}"));
    let eks =
        ["--region eu-west-1", "/aws/eks/shop/cluster", "1767353400000 --end-time 1767355200000"];
    for (version, cluster, user, words) in [
        ("v1.33.5-eks-113cf36", "arn:aws:eks:eu-west-1:123456789012:cluster/shop", "a", eks),
        ("v1.33.5-eks-113cf36", "shop.eu-west-1.eksctl.io", "a", eks),
        ("v1.33.5-eks-113cf36", "$(reboot).x y.eksctl.io", "a", ["REGION", "/CLUSTER/", "is EKS"]),
        (
            "v1.33.5-gke.1080000",
            "gke_acme_europe-west1-b_shop",
            "a",
            [
                "--project acme",
                "name=\"shop\" resource.labels.location=\"europe-west1-b\"",
                &gke_time,
            ],
        ),
        (
            "v1.33.5",
            "shop",
            "clusterUser_group_shop",
            ["is AKS", "/managedClusters/shop", &aks_time],
        ),
        (
            "v1.33.5+k3s1",
            "default",
            "a",
            ["journalctl -u k3s", "--since '2026-01-02 11:30:00 UTC'", "is k3s"],
        ),
        ("v1.33.5", "other", "a", ["has no pod of kube-apiserver", "/var/log/pods/", end]),
    ] {
        let fake = Fake::start(at(NOW));
        fake.state.lock().unwrap().version = version;
        let config = kubeconfig(fake.port, cluster, user).to_string();
        std::fs::write(fake.scratch.path("kubeconfig"), config).unwrap();
        let said = fake.run("top --from-cluster --since 11:30").expect(2, &words).err;
        let (_, shell) = said.split_once("\n\n").unwrap();
        assert!(shell.contains("klogspan top"), "{said}");
        let checked = std::process::Command::new("sh").args(["-nc", shell]).status().unwrap();
        assert!(checked.success(), "{shell}");
    }
}

#[test]
fn aks_is_also_known_by_a_nodes_label() {
    let fake = Fake::start(at(NOW));
    fake.inject(|asked, response| {
        let node =
            json!({ "metadata": { "labels": { "kubernetes.azure.com/cluster": "MC_a_b" } } });
        if asked.path == "/api/v1/nodes" {
            *response = Response::new(200, json!({ "items": [node] }).to_string());
        }
    });
    fake.run("report --from-cluster").expect(2, &["az monitor log-analytics query"]);
}

#[test]
fn the_command_for_another_way_keeps_the_filters() {
    let said = cluster_of(&[], |pod| pod).run("search --from-cluster --name web --since 30m");
    said.expect(2, &["sudo klogspan search --name web '/var/log/pods/"]);
}
