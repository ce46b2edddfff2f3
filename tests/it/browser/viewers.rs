//! The page with odd text in it, in odd viewers, and for those who use a screen reader.

use serde_json::{Value, json};

use super::driver::Engine;
use super::page::{INCIDENT, Page};
use crate::support::logs::Block;
use crate::support::process::eventually;

pub fn log_text_stays_text(engine: Engine) {
    let agent = "<b>a&amp;\u{202e}b\x07/</script></pre><img/src=x><!--";
    let mut block = Block {
        name: "List",
        agent: agent.into(),
        url: "/api/v1/<img src=x>".into(),
        ..Block::numbered(0).during(0, 3000)
    };
    block.items =
        vec![format!("[\"List(recursive=true) etcd3\" key:<img src=x> {}]", block.tail(3000, 0))];
    let page = Page::of_logs(engine, &[("<img>.log", block.text())]);
    let shown = agent.replace('\u{202e}', "\\u{202e}").replace('\x07', "\\u{7}");
    page.click("[data-facet=client] a");
    assert_eq!(page.selected(), 1);
    page.click("#list .open");
    page.opened();
    assert!(page.text("#request-body").contains(&shown));
    assert!(page.text("#plain-text").contains("<b>a&amp;"));
    assert_eq!(page.count("img, a b, pre *"), 0);
    assert_eq!(page.value(r"/[\u202e\x07]/.test(document.documentElement.outerHTML)"), false);

    assert!(page.text(".waterfall").contains("its end is an estimate: it took"));
    assert_eq!(page.count(".bar.estimate"), 1);
}

/// Loads the page in a frame with these attributes, and turns to that frame.
pub fn enter_frame(page: &Page, attributes: &str, fragment: &str) {
    let host = format!("<iframe src='page.html#{fragment}' height=800 {attributes}></iframe>");
    let path = page.scratch.path("host.html");
    std::fs::write(&path, host).unwrap();
    page.load(&format!("file://{path}"));
    page.post("/frame", json!({ "id": 0 }));
}

/// Between them, they have every part of the page.
const VIEWS: [&str; 4] = [
    "",
    "incident=1&client=kubelet&only=failed&expand=events",
    "request=ffff&client=nobody",
    "row=2",
];

fn wait_for_view(page: &Page, view: &str) {
    page.wait_until_drawn();
    if view.starts_with("row=") {
        page.opened();
    }
    page.execute("for (const it of document.querySelectorAll('details')) it.open = true");
}

pub fn hidden_narrow_and_scriptless_frames_can_be_read(engine: Engine) {
    let page = Page::of(engine, &[INCIDENT]);
    let bars = page.count("#plot [data-row]");
    enter_frame(&page, "hidden width=1000", "");
    page.wait_until_drawn();
    page.post("/frame/parent", json!({}));
    page.execute("document.querySelector('iframe').hidden = false");
    page.post("/frame", json!({ "id": 0 }));
    eventually("it is drawn at its width", || page.count(".axis span") > 5);
    assert_eq!(page.count("#plot [data-row]"), bars);

    for view in VIEWS {
        enter_frame(&page, "width=390", view);
        wait_for_view(&page, view);
        let too_wide = "Array.from(document.querySelectorAll('html, dialog, td, h3, .lane-name'))
            .filter(it => it.scrollWidth > it.clientWidth + 1).map(it => it.outerHTML.slice(0, 200))";
        assert_eq!(page.value(too_wide), json!([]), "{view}");
        assert!(page.count(".axis span") >= 3, "{view}");
    }

    let report = page.klogspan("report", &[]).out;
    enter_frame(&page, "sandbox width=1000", "");
    assert_eq!(page.text("details[open] #plain-text"), report);
    // Chromium says that it blocked the script.
    page.console();
}

pub fn axe_finds_no_fault(engine: Engine) {
    let axe = std::env::var("KLOGSPAN_AXE").expect("KLOGSPAN_AXE names axe-core's axe.min.js");
    let axe = std::fs::read_to_string(axe).unwrap();
    let page = Page::of(engine, &[INCIDENT]);
    for (width, scheme) in [(1200, "light"), (390, "dark")] {
        for view in VIEWS {
            enter_frame(&page, &format!("width={width}"), view);
            wait_for_view(&page, view);
            let faults: Value = page.execute(&format!(
                "{axe}
                document.documentElement.style.colorScheme = '{scheme}';
                return window.axe.run().then(({{ violations }}) => violations.map(({{ id, nodes }}) =>
                    [id, nodes[0].html, nodes[0].failureSummary]));"
            ));
            assert_eq!(faults, json!([]), "{scheme}, {view}");
        }
    }
}
