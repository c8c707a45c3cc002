//! Formatting, inspecting and claiming folders.

use std::sync::Arc;

use insta::assert_snapshot;
use ottla_storage::disk::{FakeDisk, replace_file};

use super::*;
use crate::fixture::{CLUSTER_ID, node_settings, some_time, standalone};
use crate::quorum::Quorum;

fn in_dirs(log_dirs: &str) -> Arc<NodeSettings> {
    node_settings(&[("log.dirs", log_dirs)])
}

fn ignoring_formatted() -> FormatOptions {
    FormatOptions { ignore_formatted: true, ..standalone() }
}

fn formatted(log_dirs: &str) -> FakeDisk {
    let disk = FakeDisk::new(0);
    format(&disk, &in_dirs(log_dirs), &standalone(), 0).unwrap();
    disk
}

fn put(disk: &FakeDisk, path: &str, text: &str) {
    disk.create_dir_all(Path::new(path).parent().unwrap()).unwrap();
    replace_file(disk, path.as_ref(), text.as_bytes()).unwrap();
}

fn text_of(disk: &FakeDisk, path: &str) -> String {
    String::from_utf8(disk.read(path.as_ref()).unwrap()).unwrap()
}

fn start(disk: &FakeDisk, settings: &Arc<NodeSettings>) {
    let claim = claim(disk, settings).unwrap();
    let mut quorum = Quorum::open(Arc::new(disk.clone()), settings.clone(), &claim, None, 0).unwrap();
    assert_eq!(quorum.drive(some_time()).unwrap().unwrap().image.cluster_id(), claim.cluster_id);
}

/// Every file and folder under `dir`, with its bytes.
fn tree(disk: &FakeDisk, dir: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut found = vec![(dir.to_owned(), Vec::new())];
    for entry in disk.list(dir).unwrap() {
        let path = dir.join(entry.name);
        if entry.is_dir {
            found.extend(tree(disk, &path));
        } else {
            found.push((path.clone(), disk.read(&path).unwrap()));
        }
    }
    found
}

/// The message of a refusal, which must have left the disk as it was.
fn refusal<T>(disk: &FakeDisk, attempt: impl FnOnce() -> Result<T, FolderError>) -> String {
    let before = tree(disk, "/".as_ref());
    let message = attempt().err().expect("a refusal").to_string();
    assert_eq!(tree(disk, "/".as_ref()), before, "{message}");
    message
}

#[track_caller]
fn assert_claim_refused(disk: &FakeDisk, settings: &NodeSettings, cause: &str) {
    let message = refusal(disk, || claim(disk, settings));
    assert!(message.contains(cause), "{message}");
}

#[track_caller]
fn assert_format_refused(disk: &FakeDisk, settings: &NodeSettings, options: &FormatOptions, cause: &str) {
    let message = refusal(disk, || format(disk, settings, options, 0));
    assert!(message.contains(cause), "{message}");
}

#[test]
fn each_folder_gets_kafkas_keys_and_an_id_of_its_own() {
    let disk = FakeDisk::new(0);
    let settings = node_settings(&[("log.dirs", "/a,/deep/down/b"), ("metadata.log.dir", "/meta")]);
    assert_eq!(
        format(&disk, &settings, &standalone(), 0).unwrap(),
        ["/meta", "/a", "/deep/down/b"].map(Path::new)
    );
    disk.power_cut();
    start(&disk, &settings);

    let [(a, id), (b, other_id)] = claim(&disk, &settings).unwrap().log_dirs.try_into().unwrap();
    assert_eq!([a, b].as_slice(), settings.log_dirs);
    assert_ne!(id, other_id);
    assert_eq!(
        text_of(&disk, "/a/meta.properties"),
        format!("cluster.id={CLUSTER_ID}\ndirectory.id={id}\nnode.id=1\nottla.format.version=1\nversion=1\n")
    );
}

#[test]
fn the_cluster_id_is_any_text_and_comes_back_verbatim() {
    let (disk, settings) = (FakeDisk::new(0), in_dirs("/data"));
    let named = |id: &str| FormatOptions { cluster_id: id.into(), ..standalone() };
    for unusable in ["", "ends in a space ", &"x".repeat(1025)] {
        assert_format_refused(&disk, &settings, &named(unusable), "cannot be a cluster id");
    }
    let odd = " =a\\b: #é🦦\nnode.id=2\\";
    format(&disk, &settings, &named(odd), 0).unwrap();
    assert_eq!(claim(&disk, &settings).unwrap().cluster_id, odd);
}

#[test]
fn a_second_format_fails_unless_told_to_ignore_the_first_even_beside_a_running_node() {
    let (disk, settings) = (formatted("/data"), in_dirs("/data"));
    let _running = claim(&disk, &settings).unwrap();
    assert_format_refused(&disk, &settings, &standalone(), "already formatted");
    assert!(format(&disk, &settings, &ignoring_formatted(), 0).unwrap().is_empty());
    let other = FormatOptions { cluster_id: "other".into(), ..ignoring_formatted() };
    assert_format_refused(&disk, &settings, &other, r#"cluster with id "the-cluster", not "other""#);
}

#[test]
fn a_log_dir_is_added_by_formatting_again() {
    let (disk, settings) = (formatted("/a"), in_dirs("/a,/b"));
    start(&disk, &in_dirs("/a"));
    assert_claim_refused(&disk, &settings, "--ignore-formatted -t the-cluster");
    let old = tree(&disk, "/a".as_ref());
    assert_eq!(format(&disk, &settings, &ignoring_formatted(), 0).unwrap(), [Path::new("/b")]);
    assert_eq!(tree(&disk, "/a".as_ref()), old);
    start(&disk, &settings);
}

#[test]
fn no_new_quorum_is_started_over_old_data() {
    let disk = formatted("/a");
    start(&disk, &in_dirs("/a"));
    assert_format_refused(&disk, &in_dirs("/new,/a"), &ignoring_formatted(), "set metadata.log.dir");
    assert_claim_refused(&disk, &in_dirs("/new,/a"), "set metadata.log.dir");

    disk.remove_file("/a/meta.properties".as_ref()).unwrap();
    put(&disk, "/kafka/__cluster_metadata-0/00000000000000000000.log", "");
    for dir in ["/a", "/kafka"] {
        assert_format_refused(&disk, &in_dirs(dir), &standalone(), "a metadata log but no meta.properties");
    }
}

#[test]
fn a_folder_that_is_not_this_nodes_is_refused_untouched() {
    let ours = text_of(&formatted("/a"), "/a/meta.properties");
    let cases = [
        ("#\n#Mon May 04 2026\nnode.id=1\nversion=1\ncluster.id=x\n".to_owned(), "formatted by Apache Kafka"),
        ("ottla.format.version=2\n".to_owned(), "format version 2"),
        (ours.replace("node.id=1", "node.id=2"), "belongs to node 2, but node.id is 1"),
        (ours.replace(CLUSTER_ID, "other"), r#"cluster with id "other""#),
        (ours.replace("directory.id=", "directory.id=!"), "no valid directory.id"),
        ("\0\0\0\0".to_owned(), "no valid ottla.format.version"),
        (ours, "same directory.id"),
    ];
    for (properties, cause) in cases {
        let (disk, settings) = (formatted("/a"), in_dirs("/a,/b,/c"));
        put(&disk, "/b/meta.properties", &properties);
        assert_claim_refused(&disk, &settings, cause);
        assert_format_refused(&disk, &settings, &ignoring_formatted(), cause);
        assert!(inspect(&disk, &settings).to_string().contains(cause));
    }
}

#[test]
fn a_folder_serves_one_process_at_a_time_and_only_once_formatted() {
    let settings = in_dirs("/data");
    assert_claim_refused(&FakeDisk::new(0), &settings, "/data is not formatted. Run `ottla storage format");
    let disk = formatted("/data");
    let first = claim(&disk, &settings).unwrap();
    assert_claim_refused(&disk, &settings, "/data is locked by another process");
    drop(first);
    claim(&disk, &settings).unwrap();
}

#[test]
fn the_quorum_is_named_in_exactly_one_way_and_is_this_node_alone() {
    const DIRECTORY: &str = "JEXY6aqzQY-32P5TStzaFg";
    let dynamic = in_dirs("/data");
    let fixed = node_settings(&[("controller.quorum.voters", "1@localhost:9093")]);
    let with = |quorum| FormatOptions { quorum, ..standalone() };
    let listed = |list: String| with(Some(InitialQuorum::Listed(list)));

    let disk = FakeDisk::new(0);
    assert_format_refused(&disk, &dynamic, &with(None), "Give one of --standalone");
    assert_format_refused(&disk, &fixed, &standalone(), "cannot be combined");
    for alone in [&dynamic, &fixed] {
        assert_format_refused(&disk, alone, &with(Some(InitialQuorum::Joining)), "bootstrap.servers");
    }
    assert_format_refused(
        &disk,
        &dynamic,
        &listed(format!("2@h:1:{DIRECTORY},2@h:2:{DIRECTORY}")),
        "different ids",
    );
    assert_format_refused(&disk, &dynamic, &listed("1@h:9093".into()), "id@host:port:directory");

    format(&disk, &dynamic, &listed(format!("1@[::1]:9093:{DIRECTORY}")), 0).unwrap();
    assert_eq!(claim(&disk, &dynamic).unwrap().log_dirs[0].1.to_string(), DIRECTORY);
    start(&disk, &dynamic);

    let disk = FakeDisk::new(0);
    format(&disk, &fixed, &with(None), 0).unwrap();
    start(&disk, &fixed);
}

#[test]
fn a_format_that_crashes_at_any_point_is_finished_by_the_next() {
    let settings = in_dirs("/var/lib/a,/mnt/b");
    for (calls, seed) in (0..70).flat_map(|calls| (0..8).map(move |seed| (calls, seed))) {
        println!("crash after {calls} calls, seed {seed}");
        let disk = FakeDisk::new(seed);
        disk.crash_after(calls);
        let outcome = format(&disk, &settings, &standalone(), 1);
        assert!(outcome.is_ok() || calls < 69, "the crashes should cover all of a format");
        if seed % 2 == 0 {
            disk.kill()
        } else {
            disk.power_cut()
        }
        format(&disk, &settings, &ignoring_formatted(), 2).unwrap();
        disk.power_cut();
        start(&disk, &settings);
    }
}

#[test]
fn the_report_has_kafkas_layout() {
    let disk = formatted("/a");
    disk.create_dir("/b".as_ref()).unwrap();
    let report = |log_dirs| inspect(&disk, &in_dirs(log_dirs));
    assert!(!report("/a").has_problems() && report("/a,/b").has_problems());
    assert!(report("/b,/c").is_unformatted() && !report("/b,/a").is_unformatted());
    assert_snapshot!(report("/a,/b,/c"));
}

#[test]
fn a_folder_that_takes_no_writes_is_named_with_the_cause() {
    let (disk, settings) = (FakeDisk::new(0), in_dirs("/data"));
    disk.set_free_bytes(Some(0));
    let message = format(&disk, &settings, &standalone(), 0).unwrap_err().to_string();
    assert!(message.starts_with("cannot write to /data: No space left"), "{message}");
    assert!(inspect(&disk, &settings).is_unformatted());
}
