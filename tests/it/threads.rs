//! The output does not depend on the number of threads.

use crate::support::{Scratch, gunzip, run};

#[test]
fn one_two_and_sixteen_threads_give_the_same_output() {
    let scratch = Scratch::new();
    let mut bytes = 0;
    for capture in ["1.32.3-v3-etcd3.5-single", "1.37.3-v2-etcd3.7"] {
        for path in glob::glob(&format!("tests/fixtures/incidents/{capture}/*.gz")).unwrap() {
            let path = path.unwrap();
            let text = gunzip(&std::fs::read(&path).unwrap());
            bytes = text.len().max(bytes);
            scratch.write(&format!("{capture}/{}", path.file_stem().unwrap().display()), text);
        }
    }
    assert!(bytes > 3 << 20, "a second thread starts only after some chunks");
    let folder = scratch.path("");
    for command in [
        "report --json",
        "replay --output -",
        "top --json --rows all",
        "search --json --slowest 50",
        "search --sort time --verb delete",
    ] {
        let [one, two, sixteen] = ["1", "2", "16"].map(|threads| {
            let words = Vec::from_iter(command.split(' ').chain([&*folder, "--threads", threads]));
            let outcome = run(&words).expect(0, &[]);
            (outcome.out, outcome.err)
        });
        assert!(one == two && one == sixteen, "{command}");
    }
}
