//! The page adds up its rows itself, and must come to the figures of `report --json`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::driver::Engine;
use super::page::{INCIDENT, Page, figure, text};
use crate::support::logs::{Block, audit_id};
use crate::support::{EXAMPLE, finish, list};

/// Each ranking's name on the page, and its lists in the JSON.
const RANKINGS: [(&str, &[&str]); 5] = [
    ("client", &["clients"]),
    ("user", &["users"]),
    ("resource", &["resources"]),
    ("namespace", &["namespaces"]),
    ("webhook", &["webhooks", "conversions"]),
];

/// The page shows a length with few digits, so it may be off by half of its last.
#[track_caller]
fn assert_length(shown: &str, millis: &Value) {
    let millis = millis.as_f64().unwrap();
    if shown.is_empty() || shown == "<1 ms" {
        return assert!(millis < 1.0, "{shown:?} for {millis}");
    }
    let (number, unit) = shown.split_once(' ').unwrap();
    let unit = BTreeMap::from([("ms", 1.0), ("s", 1e3), ("min", 6e4), ("h", 3.6e6)])[unit];
    let decimals = number.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let error = (number.parse::<f64>().unwrap() * unit - millis).abs();
    assert!(error <= 0.501 * unit / 10_f64.powi(decimals as i32), "{shown} for {millis}");
}

/// A ranking's figures by name.
fn ranking(page: &Page, facet: &str) -> BTreeMap<String, Vec<String>> {
    let table = format!("[data-facet={facet}]");
    let names =
        format!("Array.from(document.querySelectorAll('{table} td a'), it => it.dataset.key)");
    let names = page.value(&names);
    let names = list(&names).iter().map(|key| text(key)[facet.len() + 1..].to_owned());
    names.zip(page.cells(&table).into_iter().map(|cells| cells[1..].into())).collect()
}

fn assert_count_and_time(ranking: &BTreeMap<String, Vec<String>>, tally: &Value) {
    let shown = &ranking[text(&tally["name"])];
    assert_eq!(figure(&shown[0]), tally["count"], "{tally}");
    assert_length(&shown[2], &tally["total_ms"]);
}

fn assert_tally(ranking: &BTreeMap<String, Vec<String>>, tally: &Value) {
    assert_count_and_time(ranking, tally);
    let failed = &ranking[text(&tally["name"])][1];
    assert_eq!(if failed.is_empty() { 0 } else { figure(failed) }, tally["failed"], "{tally}");
}

fn assert_figures(page: &Page, json: &Value) {
    let facets = RANKINGS.iter().map(|&(facet, _)| facet).chain(["cause", "status", "server"]);
    page.go(&facets.map(|facet| format!("expand={facet}")).collect::<Vec<_>>().join("&"));
    let heading = ["why", "headline"].map(|key| text(&json["incidents"][0][key]));
    assert!(heading.iter().any(|words| page.text("h1").ends_with(words)));
    assert_eq!(page.selected(), json["requests"]);

    let figures = page.text("#figures");
    let failed = figures.strip_suffix(" failed.").and_then(|rest| rest.rsplit(' ').next());
    assert_eq!(failed.map(figure), json["failed"].as_u64().filter(|&count| count > 0));
    for (word, key) in
        [("median is ", "p50"), ("p90 ", "p90"), ("p99 ", "p99"), ("longest ", "max")]
    {
        let shown = figures.split(word).nth(1).unwrap().split(',').next().unwrap();
        let shown = shown.split(". ").next().unwrap();
        assert_length(shown.trim_end_matches('.'), &json["slow_request_percentiles_ms"][key]);
    }

    let causes = ranking(page, "cause");
    assert_eq!(causes.len(), list(&json["causes"]).len(), "{causes:?}");
    for cause in list(&json["causes"]) {
        let shown = &causes[text(&cause["cause"])];
        assert_eq!(figure(&shown[0]), cause["requests"], "{cause}");
        assert_length(&shown[2], &cause["total_ms"]);
    }
    for (facet, keys) in RANKINGS {
        let shown = ranking(page, facet);
        let tallies: Vec<_> = keys.iter().flat_map(|&key| list(&json[key])).collect();
        assert_eq!(shown.len(), tallies.len(), "{facet}");
        // In the JSON, a webhook's `failed` counts only the requests that it failed open for.
        let check = if facet == "webhook" { assert_count_and_time } else { assert_tally };
        tallies.into_iter().for_each(|tally| check(&shown, tally));
    }
    let statuses =
        ranking(page, "status").into_iter().map(|(code, it)| (code, figure(&it[0]).into()));
    assert_eq!(Value::Object(statuses.collect()), json["statuses"]);
    assert_eq!(ranking(page, "server").len(), list(&json["servers"]).len());
}

/// Each incident has the JSON's words, and the requests that the JSON adds up for it.
fn assert_incidents(page: &Page, json: &Value, most: usize) {
    let incidents = list(&json["incidents"]);
    page.go("expand=incidents&expand=client&expand=namespace");
    assert_eq!(page.count(".incident, #incidents tbody tr"), incidents.len());
    page.click(".incident h3 a");
    for (index, incident) in incidents.iter().take(most).enumerate() {
        if index > 0 {
            page.click("#incidents [data-key=Next]");
        }
        assert!(page.text(".incident h3").ends_with(text(&incident["headline"])));
        assert_eq!(page.text(".why"), incident["why"]);
        assert_eq!(page.texts(".next").concat(), incident["advice"]);
        assert_eq!(page.count(".evidence .citation"), list(&incident["evidence"]).len());
        if list(&json["servers"]).len() > 1 {
            assert_eq!(page.count(".incident .names a"), list(&incident["servers"]).len());
        }
        assert_eq!(page.count("#load table") == 0, list(&incident["load"]).is_empty());
        assert_eq!(page.selected(), incident["requests"], "{}", incident["headline"]);

        assert_members(page, incident);
    }
}

fn assert_members(page: &Page, incident: &Value) {
    for (facet, key) in [("client", "clients"), ("namespace", "namespaces")] {
        let shown = ranking(page, facet);
        list(&incident[key]).iter().for_each(|tally| assert_tally(&shown, tally));
    }
    let ids: Vec<_> = page.listed_ids().into_iter().filter(|id| id.len() == 36).collect();
    if ids.is_empty() {
        return;
    }
    let traces = page.klogspan("search", &["--json", "--audit-id", &ids.join(",")]).json();
    for id in ids {
        let is_member = |trace: &Value| {
            trace["audit_id"] == id && trace["incident"]["start"] == incident["start"]
        };
        assert!(traces.iter().any(is_member), "search puts {id} in no such incident");
    }
}

/// Up to 1.25, a webhook's call is a block of its own.
pub fn an_old_log_agrees_with_the_json(engine: Engine) {
    let page = Page::of(engine, &["tests/fixtures/lab/1.23.6/a*"]);
    let json = page.json();
    assert_figures(&page, &json);
    assert_incidents(&page, &json, 5);

    page.go("");
    page.click("[data-facet=cause] [data-key='cause=webhook']");
    let webhook = list(&json["causes"]).iter().find(|cause| cause["cause"] == "webhook").unwrap();
    assert_eq!(page.selected(), webhook["requests"]);
}

pub fn several_servers_agree_with_the_json(engine: Engine) {
    let folder = "tests/fixtures/incidents/1.33.4-etcd3.5-two-apiservers";
    let page = Page::of(engine, &["a*", "etcd-*"].map(|logs| format!("{folder}/{logs}")));
    let json = page.json();
    assert_figures(&page, &json);
    assert_incidents(&page, &json, 4);

    page.go("");
    let lanes = page.texts(".lane-name");
    assert!(
        ["apiserver-1", "apiserver-2", "etcd-1"]
            .iter()
            .all(|name| lanes.contains(&name.to_string()))
    );
    page.click(".lane-name [data-key='server=apiserver-2']");
    assert_eq!(
        page.texts("#list [data-key^=server]"),
        vec!["apiserver-2"; page.count("#list .open")]
    );

    page.go("expand=Leases");
    let leases: Vec<_> = list(&json["leases"]).iter().map(|lease| text(&lease["lease"])).collect();
    assert_eq!(page.texts("[data-title=Leases] td:first-child"), leases);
}

/// More requests than get a waterfall. Those of its one incident are the quickest, and come last.
pub fn a_capped_log_agrees_with_the_json(engine: Engine) {
    const LONE: usize = 10_200;
    const WITHOUT_ID: usize = 300;
    let lone =
        (0..LONE).map(|n| Block::numbered(n).during(120_000 * n as i64, 700 + n as i64 % 300));
    let burst =
        (0..40).map(|n| Block::numbered(LONE + n).during(120_000 * LONE as i64 + n as i64, 600));
    let mut blocks: Vec<_> = lone.chain(burst).collect();
    blocks[WITHOUT_ID].audit_id.clear();
    let log = blocks.iter().map(Block::text).collect();
    let page = Page::of_logs(engine, &[("it's a.log", log)]);
    let json = page.json();
    assert_eq!(json["requests"], LONE + 40);
    assert_figures(&page, &json);
    assert_incidents(&page, &json, 1);

    page.go(&audit_id(LONE + 39));
    assert_eq!(
        (&*page.opened(), page.count(".span")),
        ("Get pods took 600 ms, time spent in: etcd", 2)
    );

    for fragment in [audit_id(0), format!("row={}", WITHOUT_ID + 1)] {
        page.go(&fragment);
        let title = page.opened();
        assert_eq!(page.count(".span"), 0);
        let command = page.text("dialog .command code").replacen("klogspan", "\"$0\"", 1);
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &command, env!("CARGO_BIN_EXE_klogspan")]);
        assert!(finish(&mut shell, b"").expect(0, &[]).out.starts_with(&title), "{command}");
    }
}

/// etcd's log alone shows incidents and events, and no request.
pub fn a_report_with_no_request_has_a_page(engine: Engine) {
    let page = Page::of(engine, &[format!("{INCIDENT}/etcd-*")]);
    assert_incidents(&page, &page.json(), 1);
    assert!(page.text("#plot").contains("WAL sync"));
    assert_eq!(page.cells("[data-title^='Calls that etcd']").len(), 3);
    page.press("+j");
    assert_eq!((page.count(".chip"), page.count("dialog[open]")), (2, 0));
}

pub fn a_filtered_report_names_its_flags(engine: Engine) {
    let page = Page::of(engine, &[EXAMPLE, "--cause", "webhook", "--min-duration", "1s"]);
    assert_figures(&page, &page.json());
    let flags = page.text("#flags");
    assert!(flags.contains("--cause webhook") && flags.contains("--min-duration 1s"), "{flags}");
    assert!(!page.text("#verdict").contains("time to spare"));
    page.go("ffffffff");
    assert!(page.text("#finding").contains("--cause webhook"));
}

pub fn a_report_with_nothing_to_show_says_what_it_could_not_see(engine: Engine) {
    let started = crate::support::logs::klog(0, "server.go:150] Version: v1.34.3");
    let page = Page::of_logs(engine, &[("api.log", started)]);
    assert_eq!(page.text("h1"), "The logs show no incident, but they cannot rule one out.");
    assert!(page.text("#verdict").contains("logs no slow request below -v=2"));
    assert!(page.text("#more").contains("api.log"));
}
