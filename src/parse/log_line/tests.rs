use super::*;
use crate::model::{Log, Position};
use crate::parse::envelope::Selection;

fn listed(fields: Fields<'_>) -> String {
    let show = |Field { key, value }| format!("{}={}", key.as_bstr(), value.bytes().as_bstr());
    fields.map(show).collect::<Vec<_>>().join("|")
}

#[test]
fn every_logger_gives_its_file_message_and_error() {
    for (line, file, words) in [
        ("E0102 10:00:00.000000    7 a.go:1] words: e", "a.go", "words: e"),
        (r#"E0102 10:00:00.000000 7 a.go:1] "words" n=1 err="\"e\"""#, "a.go", r#"words: "e""#),
        (r#"E0102 10:00:00.000000 7 a.go:1] "Unhandled Error" err="e""#, "a.go", "e"),
        (r#"E0102 10:00:00.000000 7 a.go:1] "x": e"#, "a.go", r#""x": e"#),
        (
            r#"{"ts":1767348000000.1,"caller":"p/a.go:1","msg":"words\n","err":"e"}"#,
            "a.go",
            "words: e",
        ),
        (
            r#"{"caller":"a.go:1","error":"e","msg":"words","ts":"2026-01-02T10:00:00Z"}"#,
            "a.go",
            "words: e",
        ),
        ("2026-01-02T10:00:00Z\twarn\tp/a.go:1\twords\t{\"error\": \"e\"}", "a.go", "words: e"),
        (r#"time="2026-01-02T10:00:00Z" level=info msg="words" error=e"#, "", "words: e"),
        ("2026-01-02 10:00:00.000000 W | pkg/osutil: words: e", "", "words: e"),
        ("raft2026/01/02 10:00:00 INFO: words: e", "", "words: e"),
    ] {
        let (log, position) = (&Log::named(""), Position::default());
        let entry = LogLine::of(&Line {
            selection: Selection::Anchor(0),
            text: line.as_bytes(),
            envelope: &[],
            log,
            position,
        });
        assert_eq!((entry.file().as_bstr(), entry.words().as_bstr()), (file.into(), words.into()));
        assert!(entry.time.is_some(), "{line}");
    }
}

#[test]
fn nested_values_and_strings_are_stepped_over() {
    let object = br#"{ "a" : {"b":["}\"",{}]}, "c":-1.5e3,"d":null,"e":"\u00b5\\"}"#;
    assert_eq!(listed(Fields::of_object(object)), r#"a={"b":["}\"",{}]}|c=-1.5e3|d=null|e=µ\"#);
    let pairs = br#" a="x y=\"z\"" b=200 c={"d":"} e=1"} f="#;
    assert_eq!(listed(Fields::Pairs(pairs)), r#"a=x y="z"|b=200|c={"d":"} e=1"}|f="#);
}

#[test]
fn a_cut_object_gives_only_whole_values() {
    let object = br#"{"a":"x\\y","b":[1,{"c":"]"}],"d":123,"e":"z"}"#;
    let whole: Vec<_> = Fields::of_object(object).collect();
    assert_eq!(whole.len(), 4);
    for length in 0..object.len() {
        let found: Vec<_> = Fields::of_object(&object[..length]).collect();
        assert!(whole.starts_with(&found), "{length}");
    }
}
