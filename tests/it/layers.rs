//! Data flows one way, and a name means one thing. `docs/architecture.md` says what each folder is for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

/// A folder uses only those before it.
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

/// `parse::decoder` is `["parse", "decoder"]`.
type Path = Vec<String>;

struct Module {
    /// Without its tests, its comments and its imports.
    code: String,
    imports: Vec<Path>,
    definitions: BTreeSet<String>,
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).unwrap()
}

/// The paths of `a::{b, c::{d, e}}`.
fn paths(tree: &str) -> Vec<Path> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"as \w+|\w+|[{},]"));
    let (mut open, mut found) = (vec![Path::new()], Vec::new());
    let mut path = Path::new();
    for token in TOKEN.find_iter(&format!("{tree},")).map(|it| it.as_str()) {
        match token {
            "{" => open.push(path.clone()),
            "," | "}" => {
                found.push(path);
                open.truncate(open.len() - usize::from(token == "}"));
                path = open.last().unwrap().clone();
            }
            _ if token == "self" || token.starts_with("as ") => {}
            name => path.push(name.into()),
        }
    }
    found.retain(|path| !path.is_empty());
    found
}

fn modules() -> BTreeMap<Path, Module> {
    let (tests, comment) =
        (pattern(r"#\[cfg\(test\)\]\n(pub )?mod \w+ \{"), pattern(r"(?m)^ *//.*"));
    let import = pattern(r"(?m)^ *(?:pub(?:\(\w+\))? )?use ([^;]+);");
    let definition =
        pattern(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type|(?:const )?fn|const|static) (\w+)");
    let mut modules = BTreeMap::new();
    for file in glob::glob("src/**/*.rs").unwrap().map(Result::unwrap) {
        let name = file.strip_prefix("src").unwrap().with_extension("");
        let mut path: Path = name.iter().map(|it| it.to_str().unwrap().into()).collect();
        path.pop_if(|last| last == "mod" || last == "lib");
        if !path.iter().any(|it| it == "tests" || it == "main") {
            let text = std::fs::read_to_string(&file).unwrap();
            let code = comment.replace_all(tests.split(&text).next().unwrap(), "");
            let imports = import.captures_iter(&code).flat_map(|it| paths(&it[1])).collect();
            let definitions = definition.captures_iter(&code).map(|it| it[1].into()).collect();
            let code = import.replace_all(&code, "").into();
            modules.insert(path, Module { code, imports, definitions });
        }
    }
    modules
}

/// The module that defines what `path` means in `from`, through any re-exports.
fn definer(modules: &BTreeMap<Path, Module>, from: &Path, path: &[String]) -> Option<Path> {
    let (name, rest) = path.split_first()?;
    let mut imports = modules[from].imports.iter().filter(|import| import.len() > 1);
    let child = [&from[..], std::slice::from_ref(name)].concat();
    match name.as_str() {
        "crate" => definer(modules, &Path::new(), rest),
        "super" => definer(modules, &from[..from.len() - 1].into(), rest),
        _ if modules.contains_key(&child) && !rest.is_empty() => definer(modules, &child, rest),
        _ => match imports.find(|import| import.last() == Some(name) && import[0] != *name) {
            Some(import) => definer(modules, from, &[import, rest].concat()),
            None => modules[from].definitions.contains(name).then(|| from.clone()),
        },
    }
}

/// For each module, the others whose definitions its code names.
fn dependencies() -> BTreeMap<Path, BTreeSet<Path>> {
    let (modules, name) = (modules(), pattern(r"(?-u)\w+(::\w+)*"));
    let used_by = |(path, module): (&Path, &Module)| {
        let names: BTreeSet<_> = name.find_iter(&module.code).map(|it| it.as_str()).collect();
        let names = names.iter().map(|it| Path::from_iter(it.split("::").map(String::from)));
        let used = names.filter_map(|name| definer(&modules, path, &name));
        (path.clone(), used.filter(|used| used != path).collect())
    };
    modules.iter().map(used_by).collect()
}

fn layer(module: &Path) -> usize {
    let found = LAYERS.iter().position(|&layer| Some(layer) == module.first().map(|it| &**it));
    found.unwrap_or_else(|| panic!("{module:?} has no place among the layers"))
}

#[test]
fn a_folder_uses_only_those_before_it_and_no_files_use_each_other_in_a_circle() {
    let mut left = dependencies();
    assert!(left.values().flatten().count() > 1000);
    for (module, used) in &left {
        assert!(used.iter().all(|used| layer(used) <= layer(module)), "{module:?} uses {used:?}");
    }
    // What uses nothing that is left, or is used by nothing that is left, is in no circle.
    loop {
        let before = left.clone();
        let used: BTreeSet<_> = before.values().flatten().collect();
        left.retain(|it, uses| used.contains(it) && uses.iter().any(|it| before.contains_key(it)));
        if left.len() == before.len() {
            break;
        }
    }
    assert!(left.is_empty(), "these use each other in a circle: {:?}", left.keys());
}

#[test]
fn nothing_before_read_does_io_or_reads_a_clock() {
    let impure = pattern(r"\bstd::(fs|io|net|env|process)\b|::now\(|tempfile|tokio");
    let read = layer(&vec!["read".into()]);
    for (path, module) in
        modules().iter().filter(|(path, _)| !path.is_empty() && layer(path) < read)
    {
        let imports: Vec<_> = module.imports.iter().map(|import| import.join("::")).collect();
        assert_eq!(impure.find(&format!("{imports:?} {}", module.code)), None, "{path:?}");
    }
}

#[test]
fn no_two_types_share_a_name() {
    let definition = pattern(r"(?m)^(?:pub(?:\(\w+\))? )?(?:struct|enum|trait|type) (\w+)");
    let mut homes = BTreeMap::new();
    for (path, module) in &modules() {
        for found in definition.captures_iter(&module.code) {
            let earlier = homes.insert(found[1].to_owned(), path.clone());
            assert_eq!(earlier, None, "{path:?} has another {}", &found[1]);
        }
    }
    assert!(homes.len() > 400);
}
