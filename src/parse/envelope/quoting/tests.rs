use super::table::ColumnNames;
use super::*;
use crate::parse::envelope::tests::ANCHORS;
use crate::parse::envelope::{Layout, marker};

const CELL: Location = Location::Cell { delimiter: b',', column: 1 };

fn clues(last: Option<&Location>) -> Clues<'_> {
    Clues { anchors: &ANCHORS, last, columns: None, layout: Layout::Alone }
}

fn decoded(record: &str, quoted: Option<Quoted>) -> Option<String> {
    quoted.map(|quoted| String::from_utf8(quoted.decode(record.as_bytes())).unwrap())
}

#[test]
fn a_marks_name_shows_how_it_is_quoted() {
    for (record, text) in [
        (r#"a "b Trace[1]: "Get" c"#, None),
        (r#"Trace[1]: "" c"#, None),
        (r#"msg="Trace[1]: \"Get\" c" d"#, Some(r#"Trace[1]: "Get" c"#)),
        (r#"{"log":"Trace[1]: \"","stream":1}"#, Some(r#"Trace[1]: ""#)),
        (r#"{"log":"Trace[1]: ","stream":1}"#, Some("Trace[1]: ")),
        (r#"7;"Trace[1]: ""Get"" c";d"#, Some(r#"Trace[1]: "Get" c"#)),
        ("7\tTrace[1]: \"\"Get\"\" c", Some("7\tTrace[1]: \"Get\" c")),
        (r#"["Trace[1]: \"Get\"","Trace[1]: b"]"#, Some("Trace[1]: \"Get\"\nTrace[1]: b\n")),
        (r#"["7","Trace[1]: \"Get\""]"#, Some(r#"Trace[1]: "Get""#)),
    ] {
        let mark = marker::find(record.as_bytes(), 0).unwrap();
        let quoted = clues(None).around_mark(record.as_bytes(), mark);
        assert_eq!(decoded(record, quoted).as_deref(), text, "{record}");
    }
}

#[test]
fn a_mark_with_no_name_goes_by_what_is_around_it() {
    const END: Option<&str> = Some("Trace[1]: [1s] END");
    for (record, last, text) in [
        ("Trace[1]: [1s] END", None, None),
        (r#"{pod="a"} Trace[1]: [1s] END"#, None, None),
        (r#"{"a":"b","log":"Trace[1]: [1s] END"}"#, None, END),
        ("7,Trace[1]: [1s] END", None, END),
        ("Trace[1]: [1s] END;a", None, END),
        ("7\tTrace[1]: [1s] END", None, None),
        (r#"7,"Trace[1]: [1s] END",a"#, Some(CELL), END),
        (r#"Trace[1]: [1s] END",a"#, Some(Location::DoubledLine), END),
    ] {
        let mark = marker::find(record.as_bytes(), 0).unwrap();
        let quoted = clues(last.as_ref()).around_mark(record.as_bytes(), mark);
        assert_eq!(decoded(record, quoted).as_deref(), text, "{record}");
    }
}

#[test]
fn a_message_is_quoted_if_its_start_is() {
    let columns = ColumnNames::of(b"time,message,stream");
    let clues = Clues { columns: columns.as_ref(), ..clues(None) };
    for (record, text) in [
        (r#"HEADER "a" err="@""#, None),
        (r#"HEADER name="" a, b, c, @"#, None),
        (r#"with result "@""#, None),
        (r#"level=info msg="a \"@\"" b=c"#, Some(r#"a "@""#)),
        (r#"msg="HEADER err=\"@\"""#, Some(r#"HEADER err="@""#)),
        (r#"raw="HEADER" msg="@""#, Some("@")),
        (r#"7|"a ""@"", b"|c"#, Some(r#"a "@", b"#)),
        ("7,a @,c", Some("a @")),
        ("7;HEADER @;c;d", Some("HEADER @")),
        (r#"HEADER ""a"" @"#, Some(r#"HEADER "a" @"#)),
        (r#"x {"a":["b","\u0041@","c"]}"#, Some("A@")),
    ] {
        let expand = |text: &str| text.replace("HEADER", "I0102 10:00:00.000000 1 a.go:1]");
        let record = expand(record);
        let quoted = clues.around_message(record.as_bytes(), record.find('@').unwrap());
        assert_eq!(decoded(&record, quoted), text.map(expand), "{record}");
    }
}

#[test]
fn a_location_finds_the_text_in_other_records() {
    let value = |key: &str, nth| Location::Value { key: key.into(), nth };
    for (location, record, text) in [
        (value("\"a\":", 1), r#"{"a":"x","b":{"a":"y\n"}}"#, Some("y\n")),
        (value("msg=", 0), "level=info msg=y b=c", Some("y")),
        (value("", 1), r#"["7","y"]"#, Some("y")),
        (value("msg=", 0), "y", None),
        (CELL, r#"7,"y,""z""",a"#, Some("y,\"z\"")),
        (Location::ListOfLines, r#"["y\n", "z"]"#, Some("y\nz\n")),
        (Location::DoubledLine, r#"y ""z""",a"#, Some("y \"z\"")),
    ] {
        assert_eq!(decoded(record, Quoted::at(record.as_bytes(), &location)).as_deref(), text);
    }
}

#[test]
fn some_keys_hold_what_a_client_wrote() {
    for (key, expected) in
        [("userAgent=", true), ("\"user_agent\": ", true), ("err=", true), ("msg=", false)]
    {
        let record = format!("a {key}\"@\"");
        assert_eq!(
            Quoted::string(record.as_bytes(), record.len() - 2).is_client_text(),
            expected,
            "{key}"
        );
    }
}

#[test]
fn a_first_line_may_name_columns() {
    for (line, delimiter) in [
        ("timestamp,message,stream", Some(b',')),
        ("\"Time\";\"Line\"", Some(b';')),
        ("time\tmessage", Some(b'\t')),
        ("2026-01-02,message", None),
        ("Hello, here are my logs", None),
        ("a=b,c=d", None),
    ] {
        assert_eq!(
            ColumnNames::of(line.as_bytes()).and_then(|names| names.delimiter()),
            delimiter,
            "{line}"
        );
    }
}

#[test]
fn json_and_go_escapes_are_undone() {
    let escaped = br#"\"a\\b\/\n\t\u003c\ud83d\ude00\U0001f600\xc2\xb5\a \q\u12"#;
    assert_eq!(String::from_utf8(unescape(escaped)).unwrap(), "\"a\\b/\n\t<😀😀µ\x07 \\q\\u12");
}

#[test]
fn cells_may_hold_the_delimiter_and_quotes() {
    let row = br#"1,"a,""b""",,"open"#;
    let cells: Vec<_> = table::cells(row, b',').map(|cell| table::undouble(&row[cell])).collect();
    assert_eq!(cells, [&b"1"[..], b"a,\"b\"", b"", b"open"]);
}
