use super::*;

fn edges(log: &str) -> Vec<(Selection, String)> {
    let edges =
        read(log).into_iter().filter(|line| !matches!(line.selection, Selection::Anchor(_)));
    edges.map(|line| (line.selection, line.text)).collect()
}

fn klog(second: usize) -> String {
    format!("I0102 10:00:0{second}.000000       1 other.go:1] a \"remark\"")
}

#[test]
fn the_first_and_last_dated_lines_need_no_anchor() {
    let etcd = |second| {
        format!(r#"{{"level":"info","ts":"2026-01-02T10:00:0{second}Z","msg":"a remark"}}"#)
    };
    for lines in [[1, 2, 3].map(klog), [1, 2, 3].map(etcd)] {
        let expected = [(Selection::First, lines[0].clone()), (Selection::Last, lines[2].clone())];
        assert_eq!(
            edges(&format!("$ kubectl logs\n{}\n\tat the end\n", lines.join("\n"))),
            expected
        );
        for Form { name, log } in stamped_forms(&lines.each_ref().map(String::as_str)) {
            if ["CRI", "Docker", "kubectl", "journal", "journal's JSON", "two JSONs"]
                .contains(&name)
            {
                assert_eq!(edges(&log), expected, "{name}");
            }
        }
    }
}

#[test]
fn each_section_has_its_own() {
    let [a, b, c] = [1, 2, 3].map(klog);
    let log = format!("==> a [1] <==\n{a}\n{b}\n==> b [2] <==\n==> c [3] <==\n{c}");
    let found = Vec::from_iter(
        read(&log)
            .into_iter()
            .map(|line| (line.selection, line.line, line.emitter.service.name().to_owned())),
    );
    let expected = [
        (Selection::First, 2, "a"),
        (Selection::Last, 3, "a"),
        (Selection::First, 6, "c"),
        (Selection::Last, 6, "c"),
    ];
    assert_eq!(found, expected.map(|(edge, line, name)| (edge, line, name.to_owned())));
}

#[test]
fn a_long_log_has_them_at_its_very_ends() {
    let log = format!("{}\n{}{}\n", klog(1), format!("{}\n", klog(2)).repeat(9000), klog(3));
    assert_eq!(edges(&log), [(Selection::First, klog(1)), (Selection::Last, klog(3))]);
}
