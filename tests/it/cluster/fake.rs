//! A fake apiserver in front of the stand-ins, for the faults and the platforms that the lab does not have.

use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::http::{Asked, Response};
use super::kubelet::{Node, Pod};
use crate::support::{Run, Scratch, finish, klogspan};

pub const TOKEN: &str = "hunter2-4815162342";

/// It may change the answer to a request.
type Fault = Box<dyn FnMut(&Asked, &mut Response) + Send>;

pub struct Fake {
    pub scratch: Scratch,
    pub port: u16,
    pub state: Arc<Mutex<State>>,
}

pub struct State {
    pub version: &'static str,
    pub pods: Vec<Value>,
    pub fault: Fault,
    /// Each request, with the length of its answer.
    pub asked: Vec<(Asked, usize)>,
    now: DateTime<Utc>,
    nodes: String,
}

impl Fake {
    /// Its clock stands at `now`.
    pub fn start(now: DateTime<Utc>) -> Self {
        let (scratch, listener) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (version, pods, asked, nodes) = ("v1.34.3", vec![], vec![], scratch.path("nodes"));
        let state = State { version, pods, fault: Box::new(|_, _| ()), asked, now, nodes };
        let fake = Self {
            scratch,
            port: listener.local_addr().unwrap().port(),
            state: Arc::new(state.into()),
        };
        let state = fake.state.clone();
        let serve = move |mut stream: TcpStream| {
            let asked = Asked::read(&mut stream)?;
            let response = state.lock().unwrap().answer(asked);
            response.write(&mut stream).ok()
        };
        thread::spawn(move || listener.incoming().flatten().filter_map(serve).count());
        fake.scratch.write("kubeconfig", kubeconfig(fake.port, "prod", "ann").to_string());
        fake
    }

    pub fn node(&self, name: &str) -> Node {
        self.state.lock().unwrap().node(name)
    }

    pub fn run_pod(&self, node: &str, pod: &Pod) {
        let (mirror, pods) = (self.node(node).run(pod), &mut self.state.lock().unwrap().pods);
        pods.retain(|it| it["metadata"]["name"] != mirror["metadata"]["name"]);
        pods.push(mirror);
    }

    pub fn inject(&self, fault: impl FnMut(&Asked, &mut Response) + Send + 'static) {
        self.state.lock().unwrap().fault = Box::new(fault);
    }

    /// Answers as RBAC would, where the path has these words.
    pub fn forbid(&self, words: &'static str) {
        self.inject(move |asked, response| {
            if asked.path.contains(words) {
                *response = Response::new(403, r#"{"kind":"Status","message":"forbidden"}"#);
            }
        });
    }

    /// The requests since the last call.
    pub fn asked(&self) -> Vec<(Asked, usize)> {
        std::mem::take(&mut self.state.lock().unwrap().asked)
    }

    pub fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("KUBECONFIG", self.scratch.path("kubeconfig"))
            .current_dir(self.scratch.path(""))
    }

    /// `words` are the arguments, with blanks between them.
    pub fn run(&self, words: &str) -> Run {
        let outcome = finish(self.prepare(&mut klogspan(words.split(' '))), b"");
        assert!(!outcome.out.contains(TOKEN) && !outcome.err.contains(TOKEN), "{}", outcome.err);
        outcome
    }
}

pub fn kubeconfig(port: u16, cluster: &str, user: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "main",
        "clusters": [{ "name": cluster, "cluster": { "server": format!("http://127.0.0.1:{port}") } }],
        "users": [{ "name": user, "user": { "token": TOKEN } }],
        "contexts": [{ "name": "main", "context": { "cluster": cluster, "user": user } }],
    })
}

impl State {
    fn node(&self, name: &str) -> Node {
        Node { name: name.into(), var_log: format!("{}/{name}", self.nodes).into() }
    }

    fn answer(&mut self, asked: Asked) -> Response {
        let is_known = asked.headers.get("authorization") == Some(&format!("Bearer {TOKEN}"));
        let mut response =
            if is_known { self.route(&asked) } else { Response::new(401, "Unauthorized") };
        (self.fault)(&asked, &mut response);
        self.asked.push((asked, response.body.len()));
        response.with("Date", httpdate::fmt_http_date(self.now.into()))
    }

    fn route(&self, asked: &Asked) -> Response {
        let forward = |node: &str, path| self.node(node).answer(&Asked { path, ..asked.clone() });
        match Vec::from_iter(asked.path.splitn(8, '/'))[1..] {
            ["version"] => Response::new(200, json!({ "gitVersion": self.version }).to_string()),
            ["api", "v1", "namespaces", namespace, "pods"] => {
                let selector =
                    asked.query.get("labelSelector").and_then(|it| it.split_once(" in "));
                let is_wanted = |pod: &&Value| {
                    let label = |key: &str| pod["metadata"]["labels"][key].as_str();
                    pod["metadata"]["namespace"] == namespace
                        && selector
                            .is_none_or(|(key, set)| label(key).is_some_and(|it| set.contains(it)))
                };
                let items = Vec::from_iter(self.pods.iter().filter(is_wanted));
                Response::new(200, json!({ "items": items }).to_string())
            }
            ["api", "v1", "namespaces", namespace, "pods", name, "log"] => {
                let pod = self.pods.iter().find(|pod| pod["metadata"]["name"] == name).unwrap();
                let path =
                    format!("/containerLogs/{namespace}/{name}/{}", asked.query["container"]);
                forward(pod["spec"]["nodeName"].as_str().unwrap(), path)
            }
            ["api", "v1", "nodes", node, "proxy", ..] => {
                forward(node, asked.path.split_once("/proxy").unwrap().1.into())
            }
            _ => Response::new(404, "404 page not found\n"),
        }
    }
}
