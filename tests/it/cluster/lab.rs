//! Against the lab's real apiservers with RBAC on. Only the nodes' side is a stand-in.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use chrono::{Datelike, NaiveDateTime, TimeDelta};

use super::http::Asked;
use super::kubelet::Node;
use super::*;
use crate::stock::{Lab, lab, lab_program};
use crate::support::tls::Authority;
use crate::support::{Scratch, finish, run};

/// Each node's address is only a name here: the apiservers reach all of them through one socket.
const ADDRESSES: &str = "192.0.2.";

fn now() -> DateTime<Utc> {
    std::time::SystemTime::now().into()
}

fn node(scratch: &Scratch, number: usize) -> Node {
    Node { name: format!("cp{number}"), var_log: scratch.path(&format!("cp{number}")).into() }
}

/// The first long answer for each path breaks off. Returns those paths.
fn serve_nodes(socket: &str, nodes: Vec<Node>) -> Arc<Mutex<BTreeSet<String>>> {
    let (listener, tls) =
        (UnixListener::bind(socket).unwrap(), Authority::new().open_server_config());
    let (tls, broken) = (Arc::new(tls), Arc::<Mutex<BTreeSet<_>>>::default());
    let noted = broken.clone();
    let serve = Arc::new(move |mut tunnel: UnixStream| {
        let target = Asked::read(&mut tunnel)?.path;
        let number: usize = target.strip_prefix(ADDRESSES)?.split_once(':')?.0.parse().ok()?;
        tunnel.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        let mut stream =
            rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).ok()?, tunnel);
        let asked = Asked::read(&mut stream)?;
        let mut response = nodes[number - 1].answer(&asked);
        if response.body.len() > 10_000 && noted.lock().unwrap().insert(asked.path) {
            let half = &response.body[..response.body.len() / 2];
            response.breaks_after = half.iter().rposition(|&byte| byte == b'\n').map(|end| end + 1);
        }
        response.write(&mut stream).ok()
    });
    std::thread::spawn(move || {
        for (tunnel, serve) in listener.incoming().flatten().zip(std::iter::repeat(serve)) {
            std::thread::spawn(move || serve(tunnel));
        }
    });
    broken
}

/// A runtime stamps a line as it is written. Here each has the time in it, or that of the one before.
fn stamped(log: &str) -> Vec<Stamped> {
    let time_in = |line: &str| {
        let record: Value = serde_json::from_str(line).unwrap_or_default();
        let header = format!("{}{}", now().year(), line.get(1..21)?);
        let of_klog =
            NaiveDateTime::parse_from_str(&header, "%Y%m%d %T%.f").ok().map(|it| it.and_utc());
        of_klog.or_else(|| record["ts"].as_str()?.parse().ok())
    };
    let mut last = log.lines().find_map(time_in).unwrap();
    let stamp = |line: &str| {
        last = last.max(time_in(line).unwrap_or(last));
        (last, line.to_owned())
    };
    log.lines().map(stamp).collect()
}

#[test]
#[ignore = "needs kube-apiserver, kubectl, etcd and strace"]
fn an_administrator_and_a_viewer_both_get_the_root_cause() {
    let scratch = Scratch::new();
    let socket = scratch.path("nodes.sock");
    let broken = serve_nodes(&socket, (1..=3).map(|it| node(&scratch, it)).collect());
    let lab = Lab::start(lab("nodes", &scratch.path("logs")).args(["--kubelets", &socket]));
    let [admin, viewer] = ["administrator: ", "viewer: "].map(|label| lab.said(label).remove(0));
    let member = lab.inject();
    let slow_pod = member.replace("etcd-", "etcd-cp");
    let kubectl = |kubeconfig: &str, args: &[&str], input: &Value| {
        let mut kubectl = Command::new(lab_program("kubectl"));
        kubectl.env_clear().env("PATH", scratch.path("bin")).env("HOME", scratch.path("home"));
        finish(kubectl.env("KUBECONFIG", kubeconfig).args(args), input.to_string().as_bytes())
    };
    let publish = |object: &Value| {
        for part in ["--subresource=", "--subresource=status"] {
            kubectl(&admin, &["apply", "--server-side", "--validate=false", part, "-f-"], object)
                .expect(0, &[]);
        }
    };
    // `arrange` makes the slow member's files of its lines up to the last slow sync, and of the rest.
    type Runs = Vec<Vec<Vec<Stamped>>>;
    let run_pods = |arrange: fn(Vec<Stamped>, Vec<Stamped>) -> Runs| {
        for number in 1..=3 {
            let lines = |name| {
                stamped(
                    &std::fs::read_to_string(scratch.path(&format!("logs/{name}-{number}.log")))
                        .unwrap(),
                )
            };
            let (node, mut etcd) = (node(&scratch, number), Pod::new("etcd", lines("etcd")));
            if member.ends_with(&number.to_string()) {
                let mut early = lines("etcd");
                let last = early.iter().rposition(|it| it.1.contains("slow fdatasync")).unwrap();
                let mut late = early.split_off(last + 1);
                late.push((now(), "the last line".into()));
                etcd.runs = arrange(early, late);
            }
            publish(&node.run(&Pod::new("kube-apiserver", lines("apiserver"))));
            publish(&node.run(&etcd));
        }
    };
    for number in 1..=3 {
        let (node, address) = (node(&scratch, number), format!("{ADDRESSES}{number}"));
        let audit = node.var_log.join("kubernetes/audit");
        std::fs::create_dir_all(&audit).unwrap();
        std::fs::hard_link(
            scratch.path(&format!("logs/audit-{number}.jsonl")),
            audit.join("audit.log"),
        )
        .unwrap();
        publish(&json!({
            "apiVersion": "v1", "kind": "Node", "metadata": { "name": node.name },
            "status": { "addresses": [{ "type": "InternalIP", "address": address }] },
        }));
    }
    let root_cause = |report: &Value| {
        let incident = &report["incidents"][0];
        [&incident["reason"], &incident["subject"]].map(|it| it.as_str().unwrap_or("").to_owned())
    };
    let report = |kubeconfig: &str, more: &[&str]| {
        let flags =
            ["report", "--from-cluster", "--since", "30m", "--json", "--kubeconfig", kubeconfig];
        let outcome = run(&[&flags, more].concat()).expect(0, &[]);
        println!("{}", outcome.err);
        outcome.json().remove(0)
    };

    // The slow syncs are in the previous container's log, which the role `view` can get.
    run_pods(|early, late| vec![vec![early], vec![late]]);
    let found = report(&viewer, &[]);
    assert_eq!(root_cause(&found), ["etcd-disk", &slow_pod]);
    assert_has_blind_spot(&found, "kube-apiserver-cp1", "the right to get nodes/proxy");
    assert!(broken.lock().unwrap().len() > 2, "no stream broke");

    // They are in a compressed rotation, which only the administrator can get.
    run_pods(|early, mut late| {
        let (time, line) = late.pop().unwrap();
        late.push((time, line.clone()));
        vec![vec![early, late, vec![(time + TimeDelta::milliseconds(1), line)]]]
    });
    let found = report(&viewer, &[]);
    assert_has_blind_spot(&found, &slow_pod, "rotated files");
    let subject = &root_cause(&found)[1];
    assert!(!subject.starts_with("etcd-cp") || *subject == slow_pod, "{found:#}");
    let found = report(&admin, &["--save", &scratch.path("kept")]);
    assert_eq!(root_cause(&found), ["etcd-disk", &slow_pod]);
    assert_eq!(list(&found["sources"]).iter().filter(|it| it["kind"] == "audit").count(), 3);
    assert!(
        blind_spots(&found).iter().all(|it| !it.contains("fetched")),
        "{:#?}",
        blind_spots(&found)
    );
    assert_eq!(run(&["report", &scratch.path("kept"), "--json"]).json()[0], found);

    std::fs::create_dir(scratch.path("bin")).unwrap();
    std::os::unix::fs::symlink(
        env!("CARGO_BIN_EXE_klogspan"),
        scratch.path("bin/kubectl-klogspan"),
    )
    .unwrap();
    let mut kubectl = Command::new(lab_program("kubectl"));
    kubectl.env_clear().env("PATH", scratch.path("bin")).env("KUBECONFIG", &admin);
    let said = finish(kubectl.args(["klogspan", "report"]), b"").expect(0, &[]);
    println!("{}{}", said.out, said.err);
    assert!(said.out.contains(&format!("{slow_pod}'s disk")));
}
