//! Damage is counted and located, limits refuse one block, and reading goes on.

use crate::support::logs::{Block, klog, numbered, time};
use crate::support::spans::blocks;
use crate::support::{replay, run_on};

/// Asserts what the summary says of `bad`, and that the good block after it is kept.
#[track_caller]
fn assert_refused(bad: &str, words: &str) {
    let spans = replay(format!("{bad}{}", numbered(7..8))).expect(0, &[words]).spans();
    assert_eq!(
        blocks(&spans).iter().map(|block| block.get("klogspan.block.id")).collect::<Vec<_>>(),
        ["1007"]
    );
}

fn with_items(item: impl Fn(&Block, i64) -> String, count: i64) -> String {
    let block = Block::numbered(0);
    Block { items: (0..count).map(|index| item(&block, index)).collect(), ..block }.text()
}

#[test]
fn a_block_past_a_limit_is_refused() {
    let huge = Block { agent: "x".repeat(5 << 20), ..Block::numbered(0) };
    assert_refused(&huge.text(), "3 lines refused, block over the limit of 1 MiB: (stdin):1");
    let opening = |block: &Block, index| format!("[\"N{index}\" {}", block.tail(1, 1));
    assert_refused(
        &with_items(opening, 30_000),
        "30,002 lines refused, block over the limit of 10000 items",
    );
    let nested =
        |block: &Block, index| format!("{}{}", " ".repeat(index as usize), opening(block, index));
    assert_refused(&with_items(nested, 65), "67 lines refused, block over the limit of 64 levels");
}

#[test]
fn a_block_at_the_limit_is_whole() {
    let step = |block: &Block, index| format!("---\"Step {index}\" {}", block.tail(0, index / 20));
    assert_eq!(replay(with_items(step, 10_000)).expect(0, &[]).spans().len(), 10_001);
}

#[test]
fn lines_that_cannot_be_used_are_counted() {
    let orphans: String =
        (0..5000).map(|id| format!("Trace[{}]: [1s] [1s] END\n", id + 9000)).collect();
    assert_refused(&orphans, "5,000 lines left out, header missing: (stdin):1, (stdin):2");
    let text = numbered(0..1);
    assert_refused(
        &format!("\n{}\n{}", &text[..120], &text[120..]),
        "3 lines left out, hard-wrapped or cut by a pager: (stdin):2",
    );
    assert_refused(&format!("{}\n", "\0".repeat(3 << 20)), "1 block, 2 spans");
    assert_refused(&"\0".repeat(3 << 20), "1 block, 2 spans");
}

#[test]
fn a_block_keeps_the_lines_that_can_be_read() {
    let text = numbered(0..1).replace("response\" 600ms (10:00:00.600)", "respo>");
    let spans = replay(text)
        .expect(0, &["1 line left out, hard-wrapped or cut by a pager: (stdin):2"])
        .spans();
    assert_eq!((spans.len(), spans[0].get("klogspan.unreadable_lines")), (1, "1"));
}

#[test]
fn more_open_blocks_than_the_limit_are_all_sent() {
    let headers: String =
        numbered(0..5000).lines().step_by(3).map(|line| format!("{line}\n")).collect();
    assert_eq!(replay(headers).expect(0, &["5,000 blocks cut before END"]).spans().len(), 5000);
}

#[test]
fn no_blocks_is_explained() {
    replay("I0102 10:00:00.000000 1 server.go:1] Version: v1.33.0\n")
        .expect(1, &["v1.33.0 logs no Trace[...] block below -v=2", "with -v=2", "/debug/flags/v"]);
    replay("other text\n").expect(1, &["nor any other line that klogspan knows", "1.31", "-v=2"]);
    replay("").expect(1, &["the input is empty"]);
}

#[test]
fn a_long_block_that_comes_again_is_one_trace() {
    let step = |block: &Block, index| format!("---\"Step {index}\" {}", block.tail(0, index / 20));
    let text = with_items(step, 2000);
    let first_half = &text[..text.find("Trace[1000]: ---\"Step 1000").unwrap()];
    for log in [text.repeat(2), format!("{first_half}{text}"), format!("{text}{first_half}")] {
        assert_eq!(replay(log).expect(0, &["1 block,"]).spans().len(), 2001);
    }
}

#[test]
fn a_version_that_is_newer_than_any_tested_is_mentioned_once() {
    let docs = std::fs::read_to_string("docs/inputs.md").unwrap();
    let starts = |kubernetes: &str, etcd: &str| {
        let start = |at| {
            let apiserver =
                klog(at, &format!(r#"server.go:155] "Build information" version="v{kubernetes}""#));
            let ts = time(at, "%FT%TZ");
            format!(
                r#"{apiserver}{{"level":"info","ts":"{ts}","msg":"starting an etcd server","etcd-version":"{etcd}"}}"#
            ) + "\n"
        };
        start(0) + &start(60_000)
    };
    for command in [&["report", "-v"][..], &["replay", "-v", "-o", "-"], &["tail", "-o", "-"]] {
        assert!(!run_on(starts("1.38.9", "3.7.9"), command).err.contains("tested only"));
        let said = run_on(starts("1.39.0", "3.10.0-rc.1"), command).err;
        for (stated, tested) in [("Kubernetes 1.39", "1.38"), ("etcd 3.10", "3.7")] {
            let words = format!("from {stated}, and klogspan was tested only up to {tested},");
            assert_eq!(said.matches(&words).count(), 1, "{said}");
            assert!(docs.contains(&format!(" to {tested} |")));
        }
    }
}
