//! The kubeconfig, the credentials, the plugin's name, and a cluster that gives nothing.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use serde_json::json;

use super::fake::{TOKEN, kubeconfig};
use super::http::Asked;
use super::*;
use crate::support::logs::numbered;
use crate::support::process::free_port;
use crate::support::{finish, klogspan};

fn configure(fake: &Fake, change: impl FnOnce(&mut Value)) {
    let mut config = kubeconfig(fake.port, "prod", "ann");
    change(&mut config);
    std::fs::write(fake.scratch.path("kubeconfig"), format!("{config:#}")).unwrap();
}

#[test]
fn contexts_and_lists_of_files_work_as_in_kubectl() {
    let fake = quiet_cluster();
    let mut other = kubeconfig(free_port(), "down", "bob");
    other["contexts"][0]["name"] = "other".into();
    other["current-context"] = "other".into();
    fake.scratch.write("other", other.to_string());
    let run = |flags: &str| {
        let mut command = klogspan(["report", "--check"].into_iter().chain(flags.split(' ')));
        finish(fake.prepare(&mut command).env("KUBECONFIG", "absent:other:kubeconfig"), b"")
    };
    run("--from-cluster").expect(2, &["cannot reach the context other"]);
    run("--context main").expect(0, &[]);
    run("--kubeconfig kubeconfig").expect(0, &[]);
    run("--context none").expect(2, &["has no context \"none\""]);
    run("--kubeconfig absent").expect(2, &["cannot read the kubeconfig absent"]);
    fake.scratch.write("token", format!("{TOKEN}\n"));
    configure(&fake, |config| config["users"][0]["user"] = json!({ "tokenFile": "token" }));
    run("--context main").expect(0, &[]);
    run("--context main other").expect(2, &["add --from-cluster"]);
}

#[test]
fn a_credential_plugin_is_run_and_what_it_prints_is_never_shown() {
    let fake = quiet_cluster();
    let credential = json!({ "apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": { "token": TOKEN } });
    for (script, code, words) in [
        (format!("echo '{credential}'"), 0, "of the context"),
        (
            format!("echo '{credential}'; exit 7"),
            2,
            "credential plugin sh failed with exit status: 7",
        ),
        (format!("echo 'status: [{TOKEN}'"), 2, "no usable credential"),
    ] {
        let exec = json!({ "apiVersion": credential["apiVersion"], "command": "sh", "args": ["-c", script] });
        configure(&fake, |config| config["users"][0]["user"] = json!({ "exec": exec }));
        fake.run("report --from-cluster --check").expect(code, &[words]);
    }
}

/// [`Fake::run`] looks for the token in all that is printed.
#[test]
fn no_fault_in_a_kubeconfig_shows_a_secret() {
    let fake = quiet_cluster();
    let with_password = |scheme| json!(format!("{scheme}://ann:{TOKEN}@127.0.0.1:{}", free_port()));
    for (place, key, value) in [
        ("/users/0/user", "token", json!([TOKEN])),
        ("/users/0/user", "token", json!(format!("{TOKEN}\u{1}"))),
        ("/users/0", "user", json!(TOKEN)),
        ("/clusters/0/cluster", "certificate-authority-data", json!(TOKEN)),
        ("/clusters/0/cluster", "server", with_password("http")),
        ("/clusters/0/cluster", "proxy-url", with_password("http")),
        ("/clusters/0/cluster", "proxy-url", with_password("ftp")),
    ] {
        configure(&fake, |config| config.pointer_mut(place).unwrap()[key] = value);
        fake.run("report --from-cluster").expect(2, &["error: "]);
    }
    configure(&fake, |config| config["users"][0]["user"]["token"] = "expired".into());
    fake.run("report --from-cluster").expect(2, &["does not accept your credentials"]);
}

#[test]
fn it_goes_through_the_kubeconfigs_proxy() {
    let (fake, proxy) = (quiet_cluster(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (url, port) = (format!("http://{}", proxy.local_addr().unwrap()), fake.port);
    std::thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            assert_eq!(Asked::read(&mut client).unwrap().method, "CONNECT");
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let [mut from, mut to] = [from, to].map(|it| it.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    // Nothing listens at the server's own address.
    let server = format!("http://127.0.0.1:{}", free_port());
    configure(&fake, |it| {
        it["clusters"][0]["cluster"] = json!({ "server": server, "proxy-url": url })
    });
    fake.run("report --from-cluster --check").expect(0, &[]);
}

#[test]
fn a_cluster_that_does_not_answer_gives_the_command_for_a_node() {
    let (fake, silent) = (quiet_cluster(), TcpListener::bind("127.0.0.1:0").unwrap());
    for (port, why) in
        [(free_port(), "refused"), (silent.local_addr().unwrap().port(), "no answer")]
    {
        configure(&fake, |config| *config = kubeconfig(port, "prod", "ann"));
        let (since, until) = ("--since 2026-01-02T10:00:00Z", "--until 2026-01-02T10:30:00Z");
        let words = [why, "sudo klogspan report '/var/log/pods/", since, until];
        fake.run(&format!("report --save kept {since} {until}")).expect(2, &words);
    }
}

#[test]
fn a_user_who_can_get_no_log_is_told_the_right() {
    let fake = quiet_cluster();
    fake.forbid("/api/");
    fake.run("report --save kept").expect(2, &["list pods in kube-system"]);
    fake.forbid("/log");
    fake.run("report --save kept").expect(2, &["get pods/log in kube-system"]);
}

#[test]
fn as_a_plugin_it_reads_the_cluster_unless_it_is_given_a_log() {
    let fake = quiet_cluster();
    let plugin = fake.scratch.path("kubectl-klogspan");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_klogspan"), &plugin).unwrap();
    let run = |more: &[&str], input: &str| {
        let mut command = Command::new(&plugin);
        let command = fake.prepare(command.env_clear().args(["report", "--json"]).args(more));
        (finish(command, input.as_bytes()).json()[0]["traces"].take(), !fake.asked().is_empty())
    };
    assert_eq!(run(&[], ""), (json!(0), true));
    assert_eq!(run(&[], &numbered(0..3)), (json!(3), false));
    assert_eq!(run(&[&fake.scratch.write("a.log", numbered(0..2))], ""), (json!(2), false));
    fake.run("report").expect(1, &["the input is empty"]);
}
