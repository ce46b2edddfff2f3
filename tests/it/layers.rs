//! Data flows one way. `docs/architecture.md` says what each module is for.

use regex::Regex;

/// A module uses only those before it.
const LAYERS: [&str; 10] = [
    "model",
    "parse",
    "inventory",
    "correlate",
    "diagnose",
    "read",
    "otlp",
    "tail",
    "render",
    "cli",
];

fn layer(module: &str) -> usize {
    let found = LAYERS.iter().position(|&layer| layer == module);
    found.unwrap_or_else(|| panic!("{module} has no place among the layers"))
}

/// Each source file with its module, less its tests.
fn sources() -> Vec<(String, String, String)> {
    let paths = glob::glob("src/*/**/*.rs").unwrap().map(Result::unwrap);
    let is_test = |path: &str| path.contains("tests") || path.starts_with("src/tail/follow/model");
    let source = |path: std::path::PathBuf| {
        let name = path.to_str().unwrap().replace('\\', "/");
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code: Vec<_> = code.lines().filter(|line| !line.trim().starts_with("//")).collect();
        let module = name.split('/').nth(1).unwrap().to_owned();
        (!is_test(&name)).then(|| (name, module, code.join("\n")))
    };
    paths.filter_map(source).collect()
}

#[test]
fn a_module_uses_only_those_before_it() {
    let path = Regex::new(r"\bcrate::(?:\{([^}]*)\}|(\w+))").unwrap();
    let mut uses = 0;
    for (file, module, code) in sources().into_iter().filter(|(_, module, _)| module != "cli") {
        for found in path.captures_iter(&code) {
            for used in found.get(1).or(found.get(2)).unwrap().as_str().split(',').map(str::trim) {
                assert!(used == module || layer(used) < layer(&module), "{file} uses {used}");
                uses += 1;
            }
        }
    }
    assert!(uses > 100);
}

#[test]
fn nothing_before_read_does_io_or_reads_a_clock() {
    let impure =
        Regex::new(r"std::(\{[^}]*\b)?(fs|io|net|env|process)\b|::now\(|tempfile|tokio").unwrap();
    for (file, module, code) in sources() {
        let found = impure.find(&code).filter(|_| layer(&module) < layer("read"));
        assert!(found.is_none(), "{file} has {found:?}");
    }
}
