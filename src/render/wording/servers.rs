//! Short names for servers, whose full names may be whole paths.

use foldhash::HashMap;

use crate::model::UsedLog;

const ENDINGS: [&str; 8] = [".gz", ".zst", ".xz", ".bz2", ".log", ".txt", ".jsonl", ".json"];

/// The first way to shorten them that keeps all logs of one kind apart.
pub fn short_names(logs: &[UsedLog]) -> HashMap<&str, &str> {
    let ways: [fn(&str) -> &str; 4] = [node, file, folder, without_endings];
    let mut short = HashMap::default();
    for same_kind in logs.chunk_by(|one, other| one.kind == other.kind) {
        let mut full: Vec<&str> = same_kind.iter().map(|log| &*log.name).collect();
        full.dedup();
        let keeps_apart = |way: &fn(&str) -> &str| {
            let mut names: Vec<&str> = full.iter().map(|name| way(name)).collect();
            names.sort_unstable();
            names.dedup();
            names.len() == full.len() && !names.contains(&"")
        };
        if let Some(way) = ways.into_iter().find(keeps_apart) {
            short.extend(full.iter().map(|&name| (name, way(name))));
        }
    }
    short
}

/// `cp1` for the static pod `kube-apiserver-cp1`, but `apiserver-1` where a number would be left.
fn node(name: &str) -> &str {
    let file = file(name);
    let node =
        file.strip_prefix("kube-apiserver-").filter(|it| it.starts_with(char::is_alphabetic));
    node.or(file.strip_prefix("kube-").filter(|it| it.starts_with("apiserver"))).unwrap_or(file)
}

fn file(name: &str) -> &str {
    without_endings(crate::render::text::file_name(name))
}

fn folder(name: &str) -> &str {
    name.rsplit(['/', '\\']).nth(1).unwrap_or_default()
}

fn without_endings(name: &str) -> &str {
    ENDINGS.iter().fold(name, |name, ending| name.strip_suffix(ending).unwrap_or(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::LogKind;

    #[test]
    fn names_are_as_short_as_keeps_them_apart() {
        for (full, expected) in [
            (["kube-apiserver-cp1", "kube-apiserver-cp2"], ["cp1", "cp2"]),
            (["a/kube-apiserver-1.log", "a/apiserver-2.log.gz"], ["apiserver-1", "apiserver-2"]),
            (["logs/cp1/api.log", "logs/cp2/api.log"], ["cp1", "cp2"]),
            (["a/logs/api.log", "b/logs/api.log"], ["a/logs/api", "b/logs/api"]),
        ] {
            let logs = full.map(|name| UsedLog {
                kind: LogKind::Apiserver,
                name: name.into(),
                range: Default::default(),
                unbroken: Default::default(),
                lacks_info: false,
            });
            let short = short_names(&logs);
            assert_eq!(full.map(|name| short[name]), expected);
        }
    }
}
