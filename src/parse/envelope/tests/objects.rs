use serde_json::Value;

use super::*;

/// Lists of objects and braces in strings stand on both sides of the anchor.
fn event(number: usize) -> Value {
    json!({
        "annotations": { "reason": "a } b {\"c\" \\", "list": [{ "a": 1 }, { "b": 2 }] },
        "auditID": format!("id-{number}"),
        "requestObject": { "containers": [{ "name": "a" }, { "name": "b" }] },
        "stage": "ResponseComplete",
    })
}

fn values(log: &str) -> Vec<Value> {
    texts(log).iter().map(|text| serde_json::from_str(text).unwrap_or_default()).collect()
}

#[test]
fn an_object_is_read_in_any_form() {
    let (plain, nested) =
        (r#"{"kind":"Event","auditID":"a","user":{"groups":["b"]}}"#, event(1).to_string());
    assert_read_in_any_form(&[plain, r#"{"auditID":"fast"}"#, &nested], &[plain, &nested]);
}

#[test]
fn each_object_of_a_document_is_a_line() {
    for count in [1, 3, 800] {
        let events = Vec::from_iter((0..count).map(event));
        let hits = Vec::from_iter(events.iter().map(|event| json!({ "_source": event, "z": {} })));
        for log in [
            json!(events).to_string(),
            json!({ "items": events, "kind": "EventList" }).to_string(),
            format!("{:#}", json!({ "items": events })),
            json!({ "hits": hits }).to_string(),
            events.iter().map(|event| format!("{event:#}\n")).collect(),
            events.iter().map(Value::to_string).collect(),
            events
                .iter()
                .map(|event| format!("{}\n", json!({ "log": format!("{event:#}") })))
                .collect(),
            json!({ "body": json!({ "items": events }).to_string() }).to_string(),
        ] {
            assert!(values(&log) == events, "{count}: {log:.400}");
        }
    }
}

#[test]
fn an_object_may_be_longer_than_any_record() {
    let mut large = event(1);
    large["responseObject"] = "a".repeat(3 << 20).into();
    let events = [event(0), large, event(2)];
    assert!(values(&events.each_ref().map(|event| format!("{event}\n")).concat()) == events);
}

#[test]
fn a_cut_object_comes_out_cut_and_hides_no_other() {
    for whole in [format!("{}", event(1)), format!("{:#}", event(1))] {
        let cut = &whole[..whole.find("containers").unwrap()];
        assert_eq!(texts(&format!("{whole}\n{cut}\n{whole}\n")), [&whole, cut, &whole]);
    }
}

#[test]
fn only_a_key_outside_any_message_makes_an_object() {
    let header = "E0102 10:00:01.000000 1 wrap.go:53]";
    for log in [
        format!(r#"{header} "Timeout" auditID="a""#),
        format!("{header} userAgent={}", json!(event(1).to_string())),
        format!("{header} refused {}", event(1)),
        json!({ "columns": ["auditID", "stage"] }).to_string(),
    ] {
        assert_eq!(texts(&log), [""; 0], "{log}");
    }
}
