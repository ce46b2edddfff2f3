//! A report's page, open in a browser.

use std::ops::Deref;

use serde_json::Value;

use super::driver::{Browser, Engine};
use crate::support::{Run, Scratch, run};

pub use crate::support::INCIDENT;

pub struct Page {
    browser: Browser,
    arguments: Vec<String>,
    pub scratch: Scratch,
}

impl Deref for Page {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.browser
    }
}

impl Page {
    pub fn of(engine: Engine, arguments: &[impl ToString]) -> Self {
        Self::make(engine, Scratch::new(), arguments.iter().map(ToString::to_string).collect())
    }

    pub fn of_logs(engine: Engine, logs: &[(&str, String)]) -> Self {
        let scratch = Scratch::new();
        let paths = logs.iter().map(|(name, text)| scratch.write(name, text)).collect();
        Self::make(engine, scratch, paths)
    }

    fn make(engine: Engine, scratch: Scratch, arguments: Vec<String>) -> Self {
        let page = Self { browser: Browser::start(engine), arguments, scratch };
        let path = page.scratch.path("page.html");
        let arguments = page.arguments.iter().map(String::as_str);
        let written =
            run(&Vec::from_iter(["report", "--html", &path].into_iter().chain(arguments)));
        assert!(written.code <= 1 && written.err.contains("wrote"), "{}", written.err);
        page.go("");
        page
    }

    /// Runs a command on the same logs.
    pub fn klogspan(&self, command: &str, flags: &[&str]) -> Run {
        let arguments: Vec<&str> = self.arguments.iter().map(String::as_str).collect();
        run(&[&[command], &arguments[..], flags].concat()).expect(0, &[])
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.klogspan("report", &["--json"]).out).unwrap()
    }

    /// Every trace that passes the filters, the slowest first.
    pub fn search(&self, filters: &[&str]) -> Vec<Value> {
        let found = self.klogspan("search", &[&["--json", "--slowest", "all"], filters].concat());
        found.json().into_iter().filter(|it| !it["trace_id"].is_null()).collect()
    }

    pub fn go(&self, fragment: &str) {
        self.load(&format!("file://{}#{fragment}", self.scratch.path("page.html")));
        self.wait_until_drawn();
    }

    pub fn wait_until_drawn(&self) {
        self.wait_for("#count b, .empty, #fault:not([hidden])");
        assert_eq!(self.text("#fault"), "");
    }

    /// The title of the open request, once all of it is there.
    pub fn opened(&self) -> String {
        self.wait_for("dialog[open] .facts");
        self.text("#request-title")
    }

    /// The number of selected API requests.
    pub fn selected(&self) -> u64 {
        figure(self.text("#count").split(' ').next().unwrap())
    }

    /// The text of each cell of the tables in an element.
    pub fn cells(&self, selector: &str) -> Vec<Vec<String>> {
        let rows = format!("document.querySelectorAll({:?})", format!("{selector} tbody tr"));
        let cells =
            format!("Array.from({rows}, row => Array.from(row.cells, it => it.textContent))");
        serde_json::from_value(self.value(&cells)).unwrap()
    }

    /// The audit-ids on all pages of the list.
    pub fn listed_ids(&self) -> Vec<String> {
        let mut ids = self.texts("#list .id");
        while self.count("[data-key='Next page']") > 0 {
            self.click("[data-key='Next page']");
            ids.extend(self.texts("#list .id"));
        }
        ids
    }
}

impl Drop for Page {
    /// Whatever a test did, nothing may have failed, and nothing may have been fetched.
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.texts("#fault").concat(), "");
            assert_eq!(self.console(), [] as [Value; 0]);
            assert_eq!(self.value("performance.getEntriesByType('resource').length"), 0);
        }
    }
}

pub fn figure(text: &str) -> u64 {
    text.replace(',', "").parse().unwrap_or_else(|_| panic!("{text:?} is no count"))
}

pub fn text(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}
