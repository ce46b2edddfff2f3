//! Brings a state of an earlier version to the latest. Versions 1 and 4 only lack fields that have a default.

use serde_json::{Map, Value, json};

pub fn to_latest(mut state: Value) -> Value {
    if state["version"] == 2 {
        let logs = state.get_mut("logs").and_then(Value::as_array_mut).into_iter().flatten();
        logs.filter_map(|log| log.get_mut("notes")?.as_object_mut()).for_each(notes_from_version_2);
    }
    // Before version 4 no incident was sent. They are sought from where the spans have got to.
    if state["version"].as_u64().is_some_and(|version| version < 4) {
        state["incidents"] = json!({ "position": state.clone() });
    }
    state
}

fn notes_from_version_2(notes: &mut Map<String, Value>) {
    // It had one zone for all servers in a log, which stayed until another had a clear majority.
    if let Some(offset) = notes.remove("alignment").and_then(|it| it["offset"].as_i64()) {
        let track = json!({ "offset": offset, "support": 12, "last": null, "dissent": [] });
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

#[cfg(test)]
mod tests {
    use super::super::SavedState;
    use super::*;

    /// The fixture as it was written, and as it would be saved again.
    fn reopened(fixture: &str) -> (Value, Value) {
        let text = std::fs::read(format!("tests/fixtures/state/{fixture}/state.json")).unwrap();
        let mut written: Value = serde_json::from_slice(&text).unwrap();
        let state = SavedState::from_json(written.clone()).unwrap();
        written.as_object_mut().unwrap().remove("version");
        (written, serde_json::to_value(state).unwrap())
    }

    #[test]
    fn version_2_keeps_its_zone_and_what_its_apiserver_logs() {
        let (written, saved) = reopened("v2-zone");
        let [before, after] = [&written, &saved].map(|state| &state["logs"][0]["notes"]);
        assert_eq!(after["clock"]["zones"][""]["offset"], 7_200_000_000_000_i64);
        assert_eq!(after["content"]["apiserver"]["first"]["has_blocks"], true);
        assert_eq!((&after["dating"], &saved["etcd"]), (&before["dating"], &written["etcd"]));
    }

    /// Objects may have gained keys.
    fn has_all_of(saved: &Value, written: &Value) -> bool {
        match (saved, written) {
            (Value::Object(saved), Value::Object(written)) => written
                .iter()
                .all(|(key, value)| saved.get(key).is_some_and(|kept| has_all_of(kept, value))),
            (Value::Array(saved), Value::Array(written)) => {
                saved.len() == written.len()
                    && saved.iter().zip(written).all(|(kept, value)| has_all_of(kept, value))
            }
            _ => saved == written,
        }
    }

    #[test]
    fn versions_3_and_4_open_whole() {
        for fixture in ["v3", "v4"] {
            let (written, saved) = reopened(fixture);
            assert!(has_all_of(&saved, &written), "{fixture}");
        }
        let (written, saved) = reopened("v3");
        assert!(has_all_of(&saved["incidents"]["position"]["logs"], &written["logs"]));
    }

    #[test]
    fn the_latest_version_is_saved_as_it_was_written() {
        let (written, saved) = reopened("v5");
        assert_eq!(saved, written);
    }
}
