//! Text to blocks, with no envelope.

use super::*;
use crate::model::{Block, Log, Position};
use crate::parse::envelope::{BlockReader, Layout, MarkedText, Surroundings, marker};
use line::{BlockLine, BlockLineKind};

const HEADER: &str = r#"Trace[1]: "Get" url:/a (02-Jan-2026 10:00:01.000) (total time: 900ms):"#;
const NESTED: &str = r#"Trace[1]: ["Txn" key:/a 899ms (10:00:01.001)"#;
const INNER: &str = r#"Trace[1]:  ---"Call" 700ms (10:00:01.701)]"#;
const STEP: &str = r#"Trace[1]: ---"Write" 100ms (10:00:01.900)"#;
const INSTANT_STEP: &str = r#"Trace[1]: ---"Check" 0ms (10:00:01.900)"#;
const END: &str = "Trace[1]: [900.2ms] [900.2ms] END";

fn marked(line: &str, layout: Layout) -> Option<MarkedText<'_>> {
    let line = line.as_bytes();
    let mark = marker::find(line, 0)?;
    Some(MarkedText { line, from: 0, mark, next_mark: marker::find(line, mark.end), layout })
}

fn read(lines: &[&str]) -> (Vec<Block>, Vec<DamageKind>) {
    let (log, mut assembler) = (Log::named("log"), Assembler::default());
    let around = Surroundings::of_record(&log, Position::default());
    for line in lines {
        match marked(line, Layout::Alone) {
            Some(text) => _ = assembler.marked(text, around),
            None => assembler.unmarked(line.as_bytes(), around),
        }
    }
    assembler.interrupt();
    assembler.expire(u64::MAX);
    let (blocks, losses): (Vec<_>, Vec<_>) =
        assembler.closed().drain(..).map(|mut draft| draft.take_block(|_, _| true)).unzip();
    (
        blocks.into_iter().flatten().collect(),
        losses.into_iter().flatten().map(|loss| loss.kind).collect(),
    )
}

/// `Get(Txn(Call) Write)`
fn outline(block: &Block, item: usize) -> String {
    let children =
        Vec::from_iter(block.children(item).map(|child| outline(block, child))).join(" ");
    if children.is_empty() {
        block.name(item).into()
    } else {
        format!("{}({children})", block.name(item))
    }
}

#[test]
fn a_line_ends_where_its_grammar_does() {
    let klog = "I0102 10:00:01.900100 1 trace.go:1] ";
    let header = HEADER.trim_end_matches(':');
    let forged = r#"Trace[1]: "Get" agent:x (02-Jan-2026 09:00:00.000) (total time: 5ms): Trace[2]: y (02-Jan-2026 10:00:01.000) (total time: 900ms)"#;
    let old = "Trace[1]: [2s] [1s] Listing done";
    for (line, after, kind) in [
        (header.to_owned(), ": │", BlockLineKind::Header),
        (format!("{klog}{header}"), ": Trace[2]: [1s] [1s] END", BlockLineKind::Header),
        (format!("{klog}{forged}"), ":", BlockLineKind::Header),
        (format!("{klog}agent={header}"), ":", BlockLineKind::Embedded),
        (HEADER[..40].to_owned(), "", BlockLineKind::Unreadable),
        (format!("{STEP} "), END, BlockLineKind::Item),
        (END.to_owned(), "\t7", BlockLineKind::End),
        (END[..END.len() - 1].to_owned(), "", BlockLineKind::Unreadable),
        (old.to_owned(), "\",x", BlockLineKind::OldStep),
        (old.to_owned(), "   INFO", BlockLineKind::OldStep),
        (old.to_owned(), " I0102 10:00:01.900100 1 a.go:1] b", BlockLineKind::OldStep),
    ] {
        let text = format!("{line}{after}");
        let found = BlockLine::read(marked(&text, Layout::Alone).unwrap());
        assert_eq!((found.kind, &text[found.end..]), (kind, after), "{text}");
    }
}

#[test]
fn lines_find_their_places() {
    let collapsed = INNER.replace(":  ", ": ");
    let unclosed = INNER.trim_end_matches(']');
    for (lines, expected) in [
        (&[HEADER, NESTED, INNER, STEP, END][..], "Get(Txn(Call) Write)"),
        (&[END, STEP, INNER, NESTED, HEADER], "Get(Txn(Call) Write)"),
        (&[STEP, HEADER, INNER, END, NESTED], "Get(Txn(Call) Write)"),
        (&[HEADER, STEP, NESTED, INNER, END], "Get(Txn(Call) Write)"),
        (&[HEADER, NESTED, &collapsed, STEP, END], "Get(Txn(Call) Write)"),
        (&[HEADER, NESTED, unclosed, STEP], "Get(Txn(Call) Write)"),
    ] {
        assert_eq!(outline(&read(lines).0[0], 0), expected, "{lines:#?}");
    }
}

#[test]
fn a_line_that_was_shipped_twice_counts_once() {
    for (lines, expected) in [
        (&[HEADER, STEP, STEP, END][..], "Get(Write)"),
        (&[HEADER, INSTANT_STEP, INSTANT_STEP, END], "Get(Check Check)"),
        (&[HEADER, HEADER, INSTANT_STEP, INSTANT_STEP, END, END], "Get(Check)"),
        (&[HEADER, STEP, END, HEADER, STEP, END], "Get(Write)"),
        (&[HEADER, STEP, HEADER, STEP, INSTANT_STEP, END], "Get(Write Check)"),
    ] {
        let (blocks, losses) = read(lines);
        assert_eq!(
            Vec::from_iter(blocks.iter().map(|block| outline(block, 0))),
            [expected],
            "{lines:#?}"
        );
        assert_eq!(losses, []);
    }
}

#[test]
fn an_id_may_come_again_in_another_block() {
    let later = [HEADER, END].map(|line| line.replace("900", "950"));
    let (blocks, _) = read(&[HEADER, &later[0], &later[1], END]);
    assert_eq!(
        Vec::from_iter(blocks.iter().map(|block| block.duration().whole_millis())),
        [900, 950]
    );
}

#[test]
fn what_is_lost_has_a_reason() {
    for (lines, blocks, loss) in [
        (&[STEP, END][..], 0, DamageKind::HeaderMissing),
        (&[&HEADER[..40], STEP, END], 0, DamageKind::Unreadable),
        (&[HEADER, &STEP[..20], END], 1, DamageKind::Unreadable),
    ] {
        let found = read(lines);
        assert_eq!((found.0.len(), found.1), (blocks, vec![loss]), "{lines:#?}");
    }
}
