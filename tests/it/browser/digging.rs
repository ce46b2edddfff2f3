//! Filters, the address, the timeline, the search box and the waterfall.

use serde_json::json;

use super::driver::{ENTER, ESCAPE, Engine, RIGHT};
use super::page::{INCIDENT, Page, text};
use crate::support::logs::{Block, audit_id, numbered};
use crate::support::process::eventually;

const DAY_MS: i64 = 86_400_000;

pub fn names_filter_and_the_address_keeps_them(engine: Engine) {
    let page = Page::of(engine, &[INCIDENT]);
    let all = page.selected();
    for (facet, name) in [
        ("client", "kubelet"),
        ("user", "system:serviceaccount:payments:deployer"),
        ("resource", "leases"),
        ("namespace", "shop"),
        ("status", "500"),
        ("server", "apiserver-2"),
    ] {
        page.click(&format!("#rankings [data-key='{facet}={name}']"));
        let found = page.search(&[&format!("--{facet}"), name]);
        let mut ids: Vec<_> = found.iter().filter_map(|it| it["audit_id"].as_str()).collect();
        let mut listed = page.listed_ids();
        ids.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, ids, "{facet}");
        assert_eq!(page.count("#plot [data-row]"), ids.len());
        assert_eq!(
            page.text(".chip"),
            format!("{facet} {}×", page.text(&format!("#rankings [data-key='{facet}={name}']")))
        );
        page.click(".chip");
        assert_eq!(page.selected(), all);
    }

    page.press_on("#rankings [data-key='client=kubelet']", ENTER);
    assert_eq!(page.value("document.activeElement.dataset.key"), "client=kubelet");
    let of_kubelet = page.selected();
    page.click("#rankings [data-key='resource=pods']");
    let of_both = page.selected();
    assert!(of_both < of_kubelet && of_kubelet < all);

    page.post("/refresh", json!({}));
    page.wait_until_drawn();
    assert_eq!(page.selected(), of_both);
    page.post("/url", json!({ "url": "about:blank" }));
    for expected in [of_both, of_kubelet] {
        page.post("/back", json!({}));
        page.wait_until_drawn();
        eventually("Back restores the rows", || page.selected() == expected);
    }

    page.go("incident=99&page=99&row=99999&from=never&client=");
    assert_eq!(page.selected(), all);
    page.go("client=nobody&cause=etcd");
    assert!(page.text("#list").contains("No request"));
    page.click("#clear");
    assert_eq!(page.selected(), all);
}

pub fn the_timeline_zooms_and_opens_requests(engine: Engine) {
    let together = (60..83).map(|n| Block::numbered(n).during(70_000, 3000).text());
    let page = Page::of_logs(engine, &[("a.log", numbered(0..60) + &together.collect::<String>())]);
    let places = "Array.from(document.querySelectorAll('#plot [data-row]'), it => [it.x.baseVal.value, it.y.baseVal.value].join())";
    assert_eq!(page.value(&format!("new Set({places}).size")), 83);

    page.press("++");
    let (zoomed, range) = (page.selected(), page.text("#range"));
    assert!((10..30).contains(&zoomed), "{zoomed}");
    assert!(range.starts_with("2026-01-02 10:00:2") && range.matches('.').count() == 2, "{range}");
    page.press(RIGHT);
    assert!(page.text("#range") > range);
    page.press("-");
    assert!(page.selected() > zoomed);
    page.press("0");
    assert_eq!(page.selected(), 83);

    page.drag("#plot", 0, 100);
    assert!((5..12).contains(&page.selected()));
    assert!(page.text(".chip").starts_with("time 2026-01-02 10:00:3"));
    page.click("#zoom-reset");
    page.click("#plot [data-row='82']");
    assert_eq!(page.opened(), "Get pods took 3.00 s, time spent in: etcd");
}

pub fn far_apart_logs_share_an_axis_without_streams(engine: Engine) {
    let burst = |first: usize, start: i64| -> String {
        (first..first + 5)
            .map(|n| Block::numbered(n).during(start + n as i64, 2000).text())
            .collect()
    };
    let url = "/api/v1/namespaces/shop/pods/web/exec".into();
    let exec = Block { url, ..Block::numbered(20).during(90 * DAY_MS, 3_600_000) };
    let logs = [("cp1.log", burst(0, 0)), ("cp2.log", burst(10, 90 * DAY_MS) + &exec.text())];
    let page = Page::of_logs(engine, &logs);
    assert_eq!((page.selected(), page.count("#plot [data-row]"), page.count(".cut")), (10, 10, 1));
    assert!(page.text("#range").ends_with("to 2026-04-02 10:00:02 UTC"));
    assert!(
        page.value("document.querySelector('#plot [data-row]').width.baseVal.value").as_f64()
            > Some(100.0)
    );
    assert_eq!(page.texts(".lane-name"), ["cp1", "cp2"]);
    assert_eq!(page.count(".incident .names a"), 2);
}

pub fn a_pasted_id_opens_its_request_or_says_why_not(engine: Engine) {
    let long_id = format!("deploy-{}", "x".repeat(70));
    let with_id = |n, id: &str| Block { audit_id: id.into(), ..Block::numbered(n) }.text();
    let log =
        numbered(0..3) + &with_id(3, &long_id[..64]) + &with_id(4, "twice") + &with_id(5, "twice");
    let page = Page::of_logs(engine, &[("a.log", log)]);
    // Nothing clears the box, so each id would follow the one before.
    let find = |pasted: &str| page.type_in("#find", &format!("{pasted}{ENTER}"));
    let id = audit_id(1);
    page.go("client=nobody");
    for (pasted, pod) in [
        (format!("\"{id}\","), "p1"),
        (format!("audit-id:{id},client:10.0.0.7"), "p1"),
        (id[..13].replace('-', "").to_uppercase(), "p1"),
        (long_id, "p3"),
    ] {
        find(&pasted);
        page.opened();
        assert!(page.text("#request-body").contains(&format!("shop/{pod}")), "{pasted}");
        page.press(ESCAPE);
        eventually("it closes", || page.value("location.hash") == "#client=nobody");
    }

    find("'ffffffff'");
    assert!(
        page.text("#finding").starts_with("No request on this page has the audit-id ffffffff.")
    );
    assert!(page.text("#finding code").ends_with("a.log --audit-id=ffffffff"));

    find("twice");
    assert_eq!(page.selected(), 2);
    page.click("#list tr:nth-child(2) .open");
    page.opened();
    assert!(page.text("#request-body").contains("shop/p5"));
}

pub fn a_waterfall_says_what_search_says(engine: Engine) {
    let page = Page::of(engine, &["tests/fixtures/lab/1.34.3-v2-etcd3.6/a*"]);
    let words = |text: &str| text.split_whitespace().collect::<String>();
    let slowest_of = |filter: &[&str]| text(&page.search(filter)[0]["audit_id"]).to_owned();
    let ids = [&["--cause", "queue"], &["--cause", "etcd"], &["--status", "5xx"]]
        .map(|it| slowest_of(it));
    let mut seen = String::new();
    for id in &ids {
        page.go(id);
        let drawn = page.klogspan("search", &["--audit-id", id]).out;
        assert_eq!(page.opened(), drawn.lines().next().unwrap());
        let drawn = words(&drawn.replace('│', ""));
        for shown in page.texts(".span .figure, .span .aside, #request-body > div > .facts code") {
            let start: String = words(&shown).chars().take(30).collect();
            assert!(drawn.contains(&start), "{shown} is not in {drawn}");
        }
        assert!(page.count(".offsets span") > 1);
        seen += &page.text(".waterfall");
    }
    assert!(seen.contains("(authentication and queueing)") && !seen.contains("failedfailed"));

    page.press_on(".span summary", ENTER);
    assert!(page.text(".span[open] .facts").contains("url.path"));
    for (button, expected) in [
        ("dialog header .copy", page.value("location.href")),
        ("#request-body > div > .facts .copy", json!(ids[2])),
    ] {
        page.press_on(button, ENTER);
        page.press(ESCAPE);
        eventually("it is copied", || page.pasted_in("#find") == expected);
        page.go(&ids[2]);
        page.opened();
    }

    page.press(ESCAPE);
    page.click("[data-key='Next page']");
    assert_eq!(page.count("dialog[open]"), 0);

    page.go("");
    let listed = page.texts("#list .id");
    page.press("jjjk");
    page.opened();
    assert_eq!(page.text("#request-body > div > .facts code"), listed[1]);
}
