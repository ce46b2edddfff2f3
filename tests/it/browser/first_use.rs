//! What a person who has never seen the page expects of it.

use serde_json::{Value, json};

use super::driver::{ENTER, ESCAPE, Engine};
use super::page::{INCIDENT, Page, figure, text};
use crate::support::list;
use crate::support::logs::{Block, klog};
use crate::support::process::eventually;

const MINUTE_MS: i64 = 60_000;
const WEEK_MS: i64 = 7 * 24 * 60 * MINUTE_MS;

/// Thirteen incidents in under three minutes.
fn many(engine: Engine) -> Page {
    let folder = "tests/fixtures/incidents/1.33.4-etcd3.5-two-apiservers";
    Page::of(engine, &["a*", "etcd-*"].map(|logs| format!("{folder}/{logs}")))
}

/// Five servers, two weeks apart. Each starts, and has two incidents within five minutes.
fn five(engine: Engine) -> Page {
    let names = ["a", "b", "c", "d", "e"].map(|letter| format!("cluster-{letter}.log"));
    let log = |server: usize| {
        let start = server as i64 * 2 * WEEK_MS;
        let block = |n: usize| {
            let at = start + 10_000 + (n / 5) as i64 * 4 * MINUTE_MS + n as i64;
            Block::numbered(server * 10 + n).during(at, 2000 + 100 * server as i64).text()
        };
        klog(start, "server.go:150] Version: v1.30.0") + &String::from_iter((0..10).map(block))
    };
    let logs = names.iter().enumerate().map(|(server, name)| (name.as_str(), log(server)));
    Page::of_logs(engine, &Vec::from_iter(logs))
}

fn number(page: &Page, expression: &str) -> f64 {
    page.value(expression).as_f64().unwrap_or_else(|| panic!("{expression} is no number"))
}

/// One of `top`, `bottom`, `left`, `right`, `width` and `height`, in pixels of the window.
fn edge(page: &Page, selector: &str, side: &str) -> f64 {
    number(page, &format!("document.querySelector({selector:?}).getBoundingClientRect().{side}"))
}

/// The length of the range in the address.
fn seconds_shown(page: &Page) -> f64 {
    let time =
        |key| format!("Date.parse(new URLSearchParams(location.hash.slice(1)).get('{key}'))");
    number(page, &format!("({} - {}) / 1000", time("to"), time("from")))
}

#[track_caller]
fn assert_requests_are_in_view(page: &Page) {
    let (top, bar) = (edge(page, "#requests", "top"), edge(page, "#selection", "bottom"));
    assert!(bar - 1.0 <= top && top < number(page, "innerHeight") * 0.6, "{top}");
}

pub fn the_heading_is_the_worst_root_cause(engine: Engine) {
    let page = Page::of(engine, &[INCIDENT]);
    assert_eq!(page.text("h1"), "Root cause: etcd-1's disk: 6 WAL syncs took up to 2.4 s each");
    assert!(page.text("#more").contains("There are 3 apiservers but 1 log of requests"));
}

pub fn zooming_out_of_an_incident_stays_out(engine: Engine) {
    let page = many(engine);
    page.go("incident=1");
    let lengths = [0; 4].map(|_| {
        page.click("#zoom-out");
        seconds_shown(&page)
    });
    assert!(lengths.is_sorted() && lengths[0] < 60.0 && lengths[3] > 140.0, "{lengths:?}");
    // Only its neighbours have requests that waited for a webhook.
    assert!(page.count("#plot .lane [data-cause=webhook]") > 0);
}

pub fn zooming_in_on_far_apart_logs_ends_at_one_server(engine: Engine) {
    let page = five(engine);
    assert_eq!(page.count(".cut"), 4);
    let middle = edge(&page, "#plot", "left") + edge(&page, "#plot", "width") / 2.0;
    let hatch = |index: usize| {
        let it = format!("document.querySelectorAll('.cut')[{index}].getBoundingClientRect()");
        (number(&page, &format!("{it}.left + {it}.width / 2")) - middle) as i32
    };
    page.drag("#plot", hatch(1), hatch(2));
    assert_eq!((page.selected(), page.texts(".lane-name")), (10, vec!["cluster-c".into()]));
    assert!((240.0..300.0).contains(&seconds_shown(&page)));

    page.press("0++++");
    assert!(page.selected() > 0 && seconds_shown(&page) < 300.0, "{}", page.text("#range"));
}

pub fn a_servers_lane_leads_only_to_its_own(engine: Engine) {
    let page = five(engine);
    page.click("#plot [data-key='server=cluster-c']");
    assert_eq!(page.texts(".incident .names a"), ["cluster-c"; 2]);
    assert_eq!((page.count("#incidents tbody tr"), page.count(".bands a")), (0, 2));
    assert_eq!(page.texts("#events tbody td:nth-child(2)"), ["cluster-c"]);

    page.go("server=cluster-b");
    page.click(".incident h3 a");
    page.click("#incidents [data-key=Next]");
    assert_eq!((page.selected(), page.text(".incident .names a")), (5, "cluster-b".into()));
    assert_eq!(page.count("#incidents [data-key=Next]"), 0);
}

pub fn a_server_that_was_down_keeps_its_outage(engine: Engine) {
    let page = many(engine);
    let json = page.json();
    let is_the_restart = |it: &&Value| it["reason"] == "apiserver-restart";
    let restart = list(&json["incidents"]).iter().find(is_the_restart).unwrap();
    assert_eq!(restart["requests"], 0);
    for (server, is_listed) in [("apiserver-2", true), ("apiserver-1", false)] {
        page.go(&format!("server={server}&expand=incidents"));
        assert_eq!(page.text("#incidents").contains(text(&restart["headline"])), is_listed);
    }
}

pub fn a_button_shows_as_many_requests_as_it_says(engine: Engine) {
    let page = Page::of(engine, &[INCIDENT]);
    let all = page.selected();
    page.drag("#plot", -450, -380);
    let label = page.text(".incident .button");
    let promised = figure(label.strip_prefix("Show the ").unwrap().split(' ').next().unwrap());
    page.click(".incident .button");
    assert!(page.selected() == promised && promised < all, "{label}");
}

pub fn chosen_requests_come_into_view(engine: Engine) {
    let page = many(engine);
    for link in
        [".incident .button", "#more [data-key^='lease=']", "#rankings [data-key^='namespace=']"]
    {
        page.go("");
        page.click(link);
        assert_requests_are_in_view(&page);
    }
}

pub fn an_id_is_found_however_it_is_pasted(engine: Engine) {
    let page = Page::of(engine, &[INCIDENT]);
    // A box of one line turns the break of a wrapped id into a blank.
    for pasted in
        ["audit-id: ffc46cb3", "(ffc46cb3)", "#ffc46cb3", "ffc46cb3-b3b4-4d   cd-bd94-e4ccce961a7f"]
    {
        page.type_in("#find", &format!("{pasted}{ENTER}"));
        assert!(page.opened().starts_with("Update leases took 2.46 s"), "{pasted}");
        page.press(ESCAPE);
        eventually("it closes", || page.value("location.hash") == "");
    }
}

pub fn a_whole_row_opens_and_a_client_in_an_incident_filters(engine: Engine) {
    let page = Page::of(engine, &[INCIDENT]);
    page.click("#list tbody td.figure");
    assert!(page.opened().starts_with("Get configmaps took 13.5 s"));
    page.go("");
    page.click(".effects [data-key='client=kubelet']");
    assert_eq!(page.selected() as usize, page.search(&["--client", "kubelet"]).len());
}

pub fn a_selection_that_ends_outside_leaves_the_request_open(engine: Engine) {
    let page = Page::of(engine, &[INCIDENT]);
    page.go("ffc46cb3");
    page.opened();
    let fact = "#request-body .facts dd";
    let middle = edge(&page, fact, "left") + edge(&page, fact, "width") / 2.0;
    assert!(edge(&page, "dialog", "left") > 20.0);
    page.drag(fact, 0, 10 - middle as i32);
    assert_eq!(page.count("dialog[open]"), 1);
    page.drag(fact, 10 - middle as i32, 10 - middle as i32);
    eventually("a click outside closes it", || page.count("dialog[open]") == 0);
}

pub fn j_goes_on_from_the_page_that_is_shown(engine: Engine) {
    let page = many(engine);
    page.click("[data-key='Next page']");
    let listed = page.texts("#list .id");
    page.press("jj");
    page.opened();
    assert_eq!(page.text("#request-body > div > .facts code"), listed[1]);
}

pub fn a_bar_that_goes_on_has_no_failure_mark(engine: Engine) {
    let page = Page::of(engine, &[INCIDENT]);
    let marks = |range: &str| {
        page.go(&format!("id=742ebc02&{range}"));
        (page.count("#plot [data-goes-on]"), page.count("#plot [data-cause=failed]"))
    };
    assert_eq!(marks("from=03:57:24&to=03:57:26"), (1, 0));
    assert_eq!(marks("from=03:57:24&to=03:57:39"), (0, 1));
}

pub fn a_typed_time_is_on_the_logs_clock_or_in_its_own_zone(engine: Engine) {
    let page = Page::of(engine, &["tests/fixtures/lab/1.23.6/a*", "--timezone=+05:00"]);
    let shown = |fragment: &str| {
        page.go(fragment);
        page.text(".chip")
    };
    for range in [
        "from=2027-01-01T08:00:00&to=2027-01-01T08:00:10",
        "from=2027-01-01T05:00:00+02:00&to=2027-01-01T05:00:10%2B02:00",
        "from=2027-01-01T03:00:00Z&to=2027-01-01T03:00:10Z",
    ] {
        assert!(shown(range).starts_with("time 2027-01-01 08:00:00"), "{}", shown(range));
    }
}

pub fn a_phone_has_room_for_the_timeline(engine: Engine) {
    let page = many(engine);
    let filters = "client=kubelet&resource=leases&namespace=kube-node-lease";
    super::viewers::enter_frame(&page, "width=375 style='height: 600px'", filters);
    page.wait_until_drawn();
    assert_eq!(page.count(".chip"), 3);
    page.click("#jumps [value=timeline]");
    let bar = edge(&page, "#selection", "bottom");
    assert!(bar < 90.0 && bar <= edge(&page, "#timeline", "top"), "{bar}");
    assert!(edge(&page, ".axis", "bottom") <= 600.0);
    page.post("/frame", json!({ "id": null }));
}

pub fn every_table_counts_the_same_requests_in_the_same_words(engine: Engine) {
    let page = many(engine);
    let facets = ["cause", "status", "server", "client", "user", "resource", "namespace"];
    page.go(&facets.map(|facet| format!("expand={facet}")).join("&"));
    for facet in facets {
        let rows = page.cells(&format!("[data-facet={facet}]"));
        assert_eq!(rows.iter().map(|row| figure(&row[1])).sum::<u64>(), page.selected(), "{facet}");
    }
    for cause in ["etcd", "webhook"] {
        page.go(&format!("cause={cause}"));
        let words = page.texts(&format!("[data-key='cause={cause}']"));
        assert!(words.len() > 3 && words.iter().all(|it| *it == words[0]), "{words:?}");
        assert_eq!(page.text(".chip"), format!("time spent in {}×", words[0]));
    }
}
