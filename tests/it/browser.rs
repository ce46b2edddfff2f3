//! The report's page in headless Chromium, driven through chromedriver.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::logs::{Block, audit_id, numbered};
use crate::support::process::{Process, eventually, free_port, http};
use crate::support::{EXAMPLE, EXAMPLE_AUDIT, Scratch, list, run};

const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";

struct Page {
    session: String,
    url: String,
    _driver: Process,
    _scratch: Scratch,
}

impl Page {
    fn of(log: &str, more: &[&str]) -> Self {
        let (scratch, port) = (Scratch::new(), free_port());
        run(&[
            &["report", &scratch.write("api.log", log), "--html", &scratch.path("page.html")],
            more,
        ]
        .concat())
        .expect(0, &[]);
        let driver = Process::start(Command::new("chromedriver").arg(format!("--port={port}")))
            .listening_on(port);
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--window-size=1280,1400",
        ];
        // Chromium will not start as root with its sandbox.
        args.extend(
            (Command::new("id").arg("-u").output().unwrap().stdout == b"0\n")
                .then_some("--no-sandbox"),
        );
        let options = json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "ALL" } });
        let session = format!("http://127.0.0.1:{port}/session");
        let mut page = Self {
            session,
            url: format!("file://{}", scratch.path("page.html")),
            _driver: driver,
            _scratch: scratch,
        };
        page.session += &format!(
            "/{}",
            page.post("", json!({ "capabilities": { "alwaysMatch": options } }))["sessionId"]
                .as_str()
                .unwrap()
        );
        page.go(&page.url);
        page
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let (status, answer) = http(&format!("{}{path}", self.session), Some(&body));
        assert_eq!(status, 200, "{answer}");
        serde_json::from_str::<Value>(&answer).unwrap()["value"].take()
    }

    fn go(&self, url: &str) {
        ["about:blank", url].iter().for_each(|url| drop(self.post("/url", json!({ "url": url }))));
    }

    fn value(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    fn text(&self, selector: &str) -> String {
        self.value(&format!("document.querySelector({selector:?}).textContent"))
            .as_str()
            .unwrap()
            .into()
    }

    fn element(&self, selector: &str) -> Value {
        self.post("/element", json!({ "using": "css selector", "value": selector }))
    }

    fn act(&self, selector: &str, action: &str, body: Value) {
        let id = self
            .element(selector)
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()
            .as_str()
            .unwrap()
            .to_owned();
        self.post(&format!("/element/{id}/{action}"), body);
    }

    fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    fn press(&self, selector: &str, keys: &str) {
        self.act(selector, "value", json!({ "text": keys }));
    }

    fn listed(&self) -> u64 {
        self.text("#count").split(' ').next().unwrap().replace(',', "").parse().unwrap()
    }

    fn wait_for_dialog(&self, is_open: bool) {
        eventually("the dialog follows", || {
            self.value("document.querySelector('dialog').open") == is_open
        });
    }

    fn assert_quiet(&self) {
        assert_eq!(list(&self.post("/se/log", json!({ "type": "browser" }))), &[] as &[Value]);
        assert_eq!(self.value("performance.getEntriesByType('resource').length"), 0);
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // Killing the driver alone would leave the browser running.
        http(&format!("{}/shutdown", self.session.split("/session").next().unwrap()), None);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_searches_filters_zooms_and_opens_traces() {
    let page =
        Page::of(&std::fs::read_to_string(EXAMPLE).unwrap(), &["--audit-log", EXAMPLE_AUDIT]);
    assert!(page.text("h1").contains("webhooks") && page.listed() == 138);

    for (filter, value) in [("cause", "webhook"), ("client", "kubelet"), ("resource", "leases")] {
        page.click(&format!("#{filter} option[value={value}]"));
        let flags = [
            "search",
            EXAMPLE,
            "--audit-log",
            EXAMPLE_AUDIT,
            "--json",
            "--slowest",
            "200",
            &format!("--{filter}"),
            value,
        ];
        assert_eq!(page.listed(), run(&flags).json().len() as u64, "{filter}");
        page.click(&format!("#{filter} option"));
    }

    page.click("#tables button");
    let in_episode = page.listed();
    page.press("#timeline", "--");
    assert!(in_episode < page.listed() && page.listed() < 138);
    page.press("#timeline", "0");
    let step = |x: i32| json!({ "type": "pointerMove", "origin": page.element("#timeline"), "x": x, "y": 0 });
    let drag = [
        step(0),
        json!({ "type": "pointerDown", "button": 0 }),
        step(100),
        json!({ "type": "pointerUp", "button": 0 }),
    ];
    page.post(
        "/actions",
        json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": drag }] }),
    );
    assert!((1..50).contains(&page.listed()));
    page.click("#zoom-reset");
    assert_eq!(page.listed(), 138);

    page.press("#search", "6373E54F95");
    assert_eq!(page.listed(), 2);
    page.press("#traces a", ENTER);
    page.wait_for_dialog(true);
    page.press("#waterfall details:nth-child(3) summary", ENTER);
    assert!(
        page.text("details[open]").contains("954 ms")
            && page.text("details[open] dl").contains("/secrets/archive")
    );
    let link = page.value("location.href");
    page.press("#close", ESCAPE);
    page.wait_for_dialog(false);
    page.go(link.as_str().unwrap());
    assert_eq!(page.text("#detail-title"), "List secrets took 6.40 s");
    page.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn markup_stays_text_and_estimates_show() {
    let agent = "</script><img/src=x/onerror=document.title='hacked'><!--\x1b[2J&amp;";
    let mut block = Block {
        name: "List",
        agent: agent.into(),
        url: "/api/v1/<img src=x>".into(),
        ..Block::numbered(0).during(0, 3000)
    };
    block.items =
        vec![format!("[\"List(recursive=true) etcd3\" key:<img src=x> {}]", block.tail(3000, 0))];
    let page = Page::of(&block.text(), &[]);
    page.click("#traces a");
    page.wait_for_dialog(true);
    assert!(
        page.text("#facts").contains(agent) && page.text("#waterfall").contains("end estimated")
    );
    assert_eq!(
        page.value("[document.images.length, document.querySelectorAll('.track .open').length]"),
        json!([0, 1])
    );
    page.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn a_huge_log_keeps_exact_totals_and_the_slowest() {
    let page = Page::of(&(numbered(0..6000) + &Block::numbered(6000).during(0, 9000).text()), &[]);
    assert!(
        page.text("#cap").contains("all 6,001 traces")
            && page.text("#cap").contains("5,000 slowest")
    );
    assert!(page.listed() == 5000 && page.text("#traces tbody tr").contains(&audit_id(6000)));
    page.assert_quiet();
}
