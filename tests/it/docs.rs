//! The documentation stays true. `UPDATE_DOCS=1 cargo test docs` rewrites the output that it shows.

use std::path::PathBuf;

use regex::{Captures, Regex};

use crate::support::{Scratch, finish, klogspan, run};

fn pages() -> Vec<(PathBuf, String)> {
    let paths = glob::glob("docs/*.md").unwrap().map(Result::unwrap).chain(["README.md".into()]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn the_output_shown_is_what_the_commands_print() {
    let (session, scratch) =
        (Regex::new(r"(?s)```console\n\$ klogspan ([^\n]*)\n.*?```").unwrap(), Scratch::new());
    std::os::unix::fs::symlink(
        std::fs::canonicalize("examples").unwrap(),
        scratch.path("examples"),
    )
    .unwrap();
    let mut sessions = 0;
    for (path, page) in pages() {
        let current = session.replace_all(&page, |found: &Captures<'_>| {
            sessions += 1;
            let outcome = finish(klogspan(found[1].split(' ')).current_dir(scratch.path("")), b"")
                .expect(0, &[]);
            format!("```console\n$ klogspan {}\n{}{}```", &found[1], outcome.out, outcome.err)
        });
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &*current).unwrap();
        } else {
            assert!(current == page, "{} is out of date", path.display());
        }
    }
    assert!(sessions >= 5);
}

/// The command lines in `text`, as a shell would split them.
fn command_lines(text: &str) -> Vec<Vec<String>> {
    let command =
        r"(?:klogspan|release --) ((?:report|search|top|replay|tail)\b(?:'[^'\n]*'|[^`|<>&;\n])*)";
    let text = Regex::new(r"\\\n *").unwrap().replace_all(text, "");
    let word = Regex::new(r"(?:'[^']*'|\S)+").unwrap();
    let words = |found: Captures<'_>| {
        // What follows two blanks is a remark.
        let line = found[1].split("  ").next().unwrap();
        let words = word.find_iter(line).map(|word| word.as_str().replace('\'', ""));
        ["klogspan".into()].into_iter().chain(words).collect()
    };
    Regex::new(command).unwrap().captures_iter(&text).map(words).collect()
}

fn refusals(text: &str) -> Vec<String> {
    let refusal = |words: Vec<String>| {
        let error = klogspan::cli::command().try_get_matches_from(&words).err()?;
        error.use_stderr().then(|| format!("{}: {error}", words.join(" ")))
    };
    command_lines(text).into_iter().filter_map(refusal).collect()
}

#[test]
fn every_command_line_shown_is_accepted() {
    let help = ["", "report", "search", "top", "replay", "tail"]
        .map(|command| run(&format!("help {command}").split_whitespace().collect::<Vec<_>>()).out);
    let text: String = pages().into_iter().map(|(_, page)| page).chain(help).collect();
    assert!(command_lines(&text).len() > 30);
    assert_eq!(refusals(&text), [""; 0]);
}

#[test]
fn a_wrong_command_line_would_be_noticed() {
    for line in [
        "klogspan replay a.log \\\n  --no-such-flag",
        "klogspan replay a.log --output spans.jsonl --endpoint localhost",
        "klogspan search --jaeger localhost --status 500",
        "klogspan report a.log --html",
    ] {
        assert_eq!(refusals(line).len(), 1, "{line}");
    }
}

#[test]
fn every_flag_is_documented_and_every_link_leads_somewhere() {
    let all: String = pages().into_iter().map(|(_, page)| page).collect();
    let flag = Regex::new(r"(?m)^ +(?:-\w, )?(--[a-z-]+)").unwrap();
    for command in ["report", "search", "top", "replay", "tail"] {
        for found in flag.captures_iter(&run(&[command, "--help"]).out) {
            assert!(all.contains(&found[1]), "{command} {} is not in the docs", &found[1]);
        }
    }
    let link = Regex::new(r"\]\(([^)#:]+)(?:#([^)]+))?\)").unwrap();
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = std::fs::read(path.with_file_name(&found[1]))
                .unwrap_or_else(|_| panic!("{} is a dead link", &found[0]));
            let anchors = String::from_utf8_lossy(&target).to_lowercase().replace(' ', "-");
            assert!(
                found
                    .get(2)
                    .is_none_or(|anchor| anchors.contains(&format!("#-{}\n", anchor.as_str()))),
                "{} is a dead link",
                &found[0]
            );
        }
    }
}

#[test]
fn completions_and_manual_pages_cover_the_commands() {
    assert!(
        run(&["completions", "bash"]).out.contains("--shift-to-now")
            && run(&["man"]).out.contains("klogspan\\-tail")
    );
    let scratch = Scratch::new();
    run(&["man", &scratch.path("man1")]).expect(0, &[]);
    assert!(
        std::fs::read_to_string(scratch.path("man1/klogspan-search.1"))
            .unwrap()
            .contains("Examples:")
    );
}
