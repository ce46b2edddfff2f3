//! Compression, archives, folders, rotations and encodings give the spans of the clean text.

use std::io::{Cursor, Write};

use crate::support::logs::numbered;
use crate::support::spans::{Span, blocks, sorted};
use crate::support::{Run, Scratch, gzip, replay, run};

fn clean() -> Vec<Span> {
    sorted(replay(numbered(0..20)).spans())
}

fn replay_path(path: &str) -> Run {
    run(&["replay", "--output", "-", path])
}

fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, path, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

/// A zip that was streamed has its sizes after the data, not before.
fn zip(members: &[(&str, &[u8])], is_streamed: bool) -> Vec<u8> {
    fn fill<W: Write + std::io::Seek>(mut archive: zip::ZipWriter<W>, members: &[(&str, &[u8])]) {
        for (path, bytes) in members {
            archive.start_file(*path, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(bytes).unwrap();
        }
        archive.finish().unwrap();
    }
    let mut bytes = Vec::new();
    if is_streamed {
        fill(zip::ZipWriter::new_stream(&mut bytes), members);
    } else {
        fill(zip::ZipWriter::new(Cursor::new(&mut bytes)), members);
    }
    bytes
}

#[test]
fn packaging_is_told_by_content() {
    let log = numbered(0..20);
    let bytes = log.as_bytes();
    let read = |mut encoder: Box<dyn std::io::Read>| {
        let mut packed = Vec::new();
        encoder.read_to_end(&mut packed).map(|_| packed).unwrap()
    };
    let binary = [b"\x7fELF\x02\x01\x01\0\0\0Trace[5]: [1s] [1s] END\n", &[0; 64][..]].concat();
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", log.replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(unit)
            .collect::<Vec<u8>>()
    };
    let forms = [
        [gzip(&bytes[..1000]), gzip(&bytes[1000..])].concat(),
        zstd::encode_all(bytes, 1).unwrap(),
        read(Box::new(bzip2::read::BzEncoder::new(
            Cursor::new(log.clone()),
            bzip2::Compression::fast(),
        ))),
        read(Box::new(liblzma::read::XzEncoder::new(Cursor::new(log.clone()), 1))),
        gzip(tar(&[("bin/tool", &binary), ("logs/api.log.gz", &gzip(bytes))])),
        zip(&[("api.log", &utf16(u16::to_le_bytes))], false),
        tar(&[("inner.zip", &zip(&[("api.log", bytes), ("core", &binary)], true))]),
        utf16(u16::to_be_bytes),
        format!("\u{feff}{log}").into(),
        log.replace(' ', "\u{a0}").into(),
        log.replace("\"Get\"", "“Get”").into(),
        log.replace("Trace[", "\x1b[01;31m\x1b[KTrace\x1b[m\x1b[K[").into(),
        log.replace('[', "\\[").replace(']', "\\]").replace('*', "\\*").into(),
        [b"\xff\xc3 junk\n", bytes].concat(),
    ];
    for (index, form) in forms.iter().enumerate() {
        let scratch = Scratch::new();
        for outcome in [replay(form), replay_path(&scratch.write("misnamed.txt", form))] {
            assert!(
                sorted(outcome.spans()) == clean() && !outcome.err.contains("left out"),
                "form {index}: {}",
                outcome.err
            );
            outcome.expect(0, &[]);
        }
    }
}

#[test]
fn invalid_utf8_in_a_value_spoils_only_itself() {
    let mut log = numbered(0..1).into_bytes();
    let at = log.windows(7).position(|window| window == b"kubelet").unwrap();
    log[at] = 0xe9;
    assert_eq!(replay(log).spans()[0].get("user-agent"), "\u{fffd}ubelet/v1.28.13");
}

#[test]
fn a_block_cut_by_rotation_is_whole() {
    let log = numbered(0..20);
    let (mid_line, mid_block) = (1000, log.find("Trace[1012]: ---").unwrap());
    let scratch = Scratch::new();
    scratch.write("a/0.log.20260102-100000.gz", gzip(&log[..mid_line]));
    scratch.write("a/0.log.20260102-110000", &log[mid_line..mid_block]);
    scratch.write("a/0.log", &log[mid_block..]);
    // An archive's members come in its order, here the newest first.
    let bundle = tar(&[
        ("logs/current.log", &log.as_bytes()[mid_block..]),
        ("logs/rotated/0.log.1.gz", &gzip(&log[..mid_block])),
    ]);
    let by_name = tar(&[
        ("0.log", &log.as_bytes()[mid_block..]),
        ("0.log.20260102-100000", &log.as_bytes()[..mid_block]),
    ]);
    for outcome in [replay_path(&scratch.path("a")), replay(bundle), replay(by_name)] {
        assert!(sorted(outcome.spans()) == clean(), "{}", outcome.err);
    }
}

#[test]
fn overlapping_captures_give_each_trace_once() {
    let (log, scratch) = (numbered(0..20), Scratch::new());
    scratch.write("first.log", &log[..log.find("Trace[1012]: ---").unwrap()]);
    scratch.write("second.log", numbered(8..20));
    assert!(
        sorted(
            run(&["replay", "-v", "-o", "-", &scratch.path("")])
                .expect(0, &["5 blocks came more than once"])
                .spans()
        ) == clean()
    );
}

#[test]
fn the_kubelets_path_names_the_pod() {
    let scratch = Scratch::new();
    let path = scratch.write(
        &format!("kube-system_kube-apiserver-cp1_{}/kube-apiserver/0.log", "ab".repeat(16)),
        numbered(0..1),
    );
    assert_eq!(replay_path(&path).spans()[0].resource["k8s.pod.name"], "kube-apiserver-cp1");
}

#[test]
#[cfg(unix)]
fn a_log_that_is_a_dangling_link_is_reported() {
    let scratch = Scratch::new();
    scratch.write("pod/0.log", numbered(0..1));
    let link = |name| std::os::unix::fs::symlink("/not/mounted", scratch.path(name)).unwrap();
    link("pod/README");
    replay_path(&scratch.path("pod")).expect(0, &[]);
    link("pod/1.log");
    for input in ["pod", "pod/*.log", "**/*.log"] {
        let run = replay_path(&scratch.path(input)).expect(2, &["cannot read", "pod/1.log"]);
        assert_eq!(blocks(&run.spans()).len(), 1, "{input}");
    }
}

#[test]
fn a_damaged_archive_yields_what_it_can() {
    let (first, second) = (numbered(0..3000), numbered(3000..6000));
    let members = [("a.log", first.as_bytes()), ("b.log", second.as_bytes())];
    for archive in
        [gzip(first.clone() + &second), gzip(tar(&members)), tar(&members), zip(&members, false)]
    {
        let scratch = Scratch::new();
        let (damaged, good) = (
            scratch.write("damaged", &archive[..archive.len() * 3 / 4]),
            scratch.write("good", numbered(9000..9001)),
        );
        let spans = run(&["replay", "-o", "-", &damaged, &scratch.path("absent"), &good])
            .expect(2, &[&format!("cannot read {damaged}"), "absent"])
            .spans();
        assert!(
            blocks(&spans).len() > 4000
                && spans.iter().any(|span| span.get("klogspan.block.id") == "10000")
        );
    }
}

#[test]
fn archives_nest_only_so_deep() {
    let nested = |depth| (0..depth).fold(numbered(0..1).into_bytes(), |bytes, _| gzip(bytes));
    replay(nested(8)).expect(0, &[]);
    replay(nested(9)).expect(2, &["nest more than 8 deep"]);
}

#[test]
fn a_named_file_that_gives_nothing_is_named() {
    let (scratch, log) = (Scratch::new(), crate::support::logs::numbered(0..1));
    let other =
        scratch.write("cloud.json", r#"{"timestamp":"2026-01-02T10:00:00Z","protoPayload":{}}"#);
    let rotated = scratch.write("api.log.1.gz", crate::support::gzip(log));
    let said = crate::support::run(&["report", &rotated, &other]).expect(0, &[]).err;
    assert!(said.contains(&format!("no line of use in {other}\n")), "{said}");
}
