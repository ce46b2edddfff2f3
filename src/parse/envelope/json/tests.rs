use super::*;

/// Each case has a `¦` where the thing that is looked for should be.
fn split(case: &str) -> (Vec<u8>, Option<usize>) {
    (case.replace('¦', "").into(), case.find('¦'))
}

#[test]
fn a_string_ends_at_its_quote_or_its_line() {
    for case in [r#"a\"b\\¦"c"#, "a¦\nb\"", "a\\¦\nb", "a\\¦"] {
        let (text, end) = split(case);
        assert_eq!(Some(string_length(&text)), end, "{case}");
    }
}

#[test]
fn a_key_shows_whether_it_is_quoted() {
    for (after, is_plain, is_quoted) in [
        (r#"":"a""#, true, true),
        (r#"" : "a""#, true, true),
        (r#"\":\"a"#, false, true),
        (r#"\\\":"#, false, true),
        (r#""":""a"#, false, true),
        (r"\u0022:", false, true),
        (r#"="a""#, false, false),
        (r#"","b""#, false, false),
        (": a", false, false),
    ] {
        let found = (closes_key(after.as_bytes()), closes_quoted_key(after.as_bytes()));
        assert_eq!(found, (is_plain, is_quoted), "{after}");
    }
}

#[test]
fn an_object_starts_at_the_brace_that_is_still_open() {
    for case in [r#"a "b ¦{"#, r#"{"a":¦{"b":"}\"{","c":[{"d":{}}],"#, r#"{"a":1},"#] {
        let (text, start) = split(case);
        assert_eq!(object_start(&text, text.len()), start, "{case}");
    }
}

#[test]
fn an_object_ends_at_its_brace_or_where_it_was_cut() {
    for case in [
        r#"{"a":"}\"","b":{}}¦,{}"#,
        "{\n  \"a\": 1\n}¦\n",
        "{\"a\":\"b¦\n  \"c\"}",
        "{\"a\":1,¦\n{\"a\":2}",
        r#"{"a":{}"#,
    ] {
        let (text, end) = split(case);
        let mut search = ObjectEnd::default();
        assert_eq!((0..=text.len()).find_map(|fed| search.find(&text[..fed])), end, "{case}");
    }
}

#[test]
fn an_element_ends_where_the_next_opens() {
    for case in [
        "{\"a\":\"},{\\\"\"},¦{\"a\":2}\n",
        "[7,\"a\"], ¦[8,\"b\"]\n",
        "{\"a\":1}¦{\"a\":2}\n",
        "[{\"field\":\"a\"},{\"field\":\"b\"}],¦[{\"field\":\"a\"}]\n",
        "{\"a\":{},\"b\":[1]}\n¦",
        "{\"a\":\"cut\n¦{\"a\":2}",
        "{\"a\":1},{\"fie",
    ] {
        let (text, end) = split(case);
        assert_eq!(element_length(&text), end, "{case}");
    }
}

#[test]
fn a_prefix_in_brackets_opens_no_element() {
    for text in [r#"{"a""#, r#"{ "a""#, "[{", "[[", r#"["a""#, "[17,", "[1.5,"] {
        assert!(opens_element(text.as_bytes()), "{text}");
    }
    for text in ["[12.345] a", "[10.0.0.1] a", "[2026-01-02]", "[pod/a/b]", "{pod=\"a\"}"] {
        assert!(!opens_element(text.as_bytes()), "{text}");
    }
}

#[test]
fn an_indented_element_lasts_until_a_line_opens_another() {
    for (line, expected) in [
        ("  \"a\": 1,", true),
        ("  },", true),
        ("  1767348001,", true),
        ("  null,", true),
        ("  {\n \"field\": \"@message\",", true),
        ("  {\n \"message\": \"a\",", false),
        ("  [", false),
        ("}", false),
    ] {
        assert_eq!(continues_element(line.as_bytes()), expected, "{line}");
    }
}

#[test]
fn the_shortcut_takes_nothing_but_one_object_for_one() {
    for (text, expected) in [
        (r#"{"a":{"b":"c[1] d"},"e":["f"]}"#, true),
        (r#"{"a":1}{"a":2}"#, false),
        (r#"{"a":[[1], [2]]}"#, false),
        (r#"{"a":1}],"b":{}}"#, false),
        (r#"{"a":1},"#, false),
    ] {
        assert_eq!(is_one_element(text.as_bytes()), expected, "{text}");
    }
}
