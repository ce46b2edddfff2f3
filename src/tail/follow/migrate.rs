//! Brings a state of an earlier version to the latest. Version 1 only lacks fields that have a default.

use serde_json::{Map, Value, json};

pub fn to_latest(mut state: Value) -> Value {
    if state["version"] == 2 {
        let logs = state.get_mut("logs").and_then(Value::as_array_mut).into_iter().flatten();
        logs.filter_map(|log| log.get_mut("notes")?.as_object_mut()).for_each(notes_from_version_2);
    }
    state
}

fn notes_from_version_2(notes: &mut Map<String, Value>) {
    // It had one zone for all servers in a log. Its votes for another are seen again soon enough.
    if let Some(offset) =
        notes.remove("alignment").and_then(|mut it| it.get_mut("offset").map(Value::take))
    {
        let track = json!({ "offset": offset, "support": 0, "last": null, "dissent": [] });
        notes.insert("clock".into(), json!({ "zones": { "": track } }));
    }
    if let Some(content) = notes.get_mut("content").and_then(Value::as_object_mut) {
        let [started, run, next] =
            ["started", "server", "next_server"].map(|key| content.remove(key).unwrap_or_default());
        let mut run = run.as_object().cloned().unwrap_or_default();
        let next_flags = next.get("flags").cloned().unwrap_or(json!({}));
        let runs = if started.is_null() {
            json!({ "first": run, "next_flags": next_flags })
        } else {
            run.insert("started".into(), started);
            json!({ "later": [run], "next_flags": next_flags })
        };
        content.insert("apiserver".into(), runs);
    }
}
