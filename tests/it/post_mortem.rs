//! `report --markdown`

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::support::logs::Block;
use crate::support::{list, run, run_on};
use crate::terminal::MANY;

/// Its plain text, its code, and the kind of each element.
fn rendered(markdown: &str) -> (String, String, Vec<String>) {
    let (mut text, mut code, mut elements) = (String::new(), String::new(), Vec::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(words) => text += &words,
            Event::Code(words) => code += &words,
            Event::Start(Tag::Table(columns)) => {
                elements.push(format!("{} columns", columns.len()))
            }
            Event::Start(tag) => elements.push(format!("{:?}", tag.to_end())),
            Event::End(_) => {}
            other => elements.push(format!("{other:?}")),
        }
    }
    (text, code, elements)
}

#[test]
fn it_has_every_incident_in_the_order_of_time_and_then_the_blind_spots() {
    let written = run(&[&["report", "--markdown"], &MANY[..]].concat()).expect(0, &[]).out;
    let json = run(&[&["report", "--json"], &MANY[..]].concat()).json().remove(0);
    let incidents = list(&json["incidents"]);
    let mut starts =
        Vec::from_iter(incidents.iter().map(|it| &it["start"].as_str().unwrap()[11..19]));
    starts.sort_unstable();
    let timeline = written.split("\n## ").find(|part| part.starts_with("Timeline")).unwrap();
    let rows = timeline.lines().filter(|line| line.starts_with('|')).skip(2);
    assert_eq!(Vec::from_iter(rows.map(|row| &row[2..10])), starts);
    for label in ["Root cause", "Impact", "Evidence", "Next step"] {
        assert_eq!(written.matches(&format!("**{label}:**")).count(), incidents.len(), "{label}");
    }
    assert!(written.rfind("## Incident").unwrap() < written.find("## Blind spots").unwrap());
}

#[test]
fn log_text_changes_no_markup_and_mentions_nobody() {
    let written = |client: &str| {
        let block = |number| {
            Block { agent: client.into(), ..Block::numbered(number) }.during(0, 3000).text()
        };
        rendered(&run_on(String::from_iter((0..4).map(block)), &["report", "--markdown"]).out)
    };
    let (_, _, plain) = written("kubelet");
    for client in [
        "<b>x",
        "[x](y)",
        "![x](y)",
        "*x*",
        "a|b",
        "`x",
        "``x`",
        "@team",
        "#12",
        "www.example.org",
        "~~x~~",
        "x\\",
    ] {
        let (text, code, elements) = written(client);
        assert_eq!(elements, plain, "{client}");
        assert!(code.contains(client) && !text.contains(client), "{client}: {text}");
    }
}

#[test]
fn a_command_and_a_quoted_line_are_each_one_piece_of_code() {
    let written = run(&["report", "--markdown", "tests/fixtures/outages/1.38.0-storage/*.gz"]).out;
    assert!(
        written.contains("`printf 2 | kubectl replace --raw /debug/flags/v -f -`"),
        "{written}"
    );
    let written = run(&[&["report", "--markdown"], &MANY[..]].concat()).out;
    assert!(written.contains("22 times: `Terminating all watchers from cacher "), "{written}");
}
