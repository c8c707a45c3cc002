use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn a_subject_is_hidden_first_and_then_removed_with_its_config() {
    let mut story = Story::new();
    story.register("s", record(&["a"])).unwrap();
    story.register("s", record(&[])).unwrap();
    story.configure(Some("s"), json!({"normalize": true})).unwrap();
    assert_eq!(code(story.delete("s", true)), 40405);

    assert_eq!(story.delete("s", false), Ok(json!([1, 2])));
    assert_eq!(code(story.delete("s", false)), 40404);
    assert_eq!((story.subjects(Shown::Live), story.subjects(Shown::Deleted)), (json!([]), json!(["s"])));
    assert_eq!(story.by_id(1).unwrap()["deleted"], true);

    assert_eq!(story.delete("s", true), Ok(json!([1, 2])));
    assert_eq!((code(story.delete("s", true)), code(story.by_id(1))), (40401, 40403));
    assert_eq!(story.compacted().len(), 1, "only the highest id is left");
    assert_eq!(story.register("s", record(&["a"])), Ok((3, 1)));
}

#[test]
fn a_deleted_version_binds_no_successor_and_returns_with_its_id() {
    let mut story = Story::new();
    story.register("s", record(&["a"])).unwrap();
    assert_eq!(code(story.delete_version("s", 1, true)), 40407);
    assert_eq!(code(story.delete_version("s", 2, false)), 40402);
    story.delete_version("s", 1, false).unwrap();
    assert_eq!(code(story.delete_version("s", 1, false)), 40406);

    assert_eq!(story.register("s", record(&["a", "b"])), Ok((2, 2)));
    assert_eq!(story.register("s", record(&["a"])), Ok((1, 3)));
}

#[test]
fn what_is_referenced_outlives_what_references_it() {
    let mut story = Story::new();
    story.register("held", record(&["a"])).unwrap();
    story.register("s", holder("held", 1)).unwrap();
    assert_eq!(code(story.delete("held", false)), 42206);
    assert_eq!(code(story.delete_version("held", 1, false)), 42206);

    story.delete("s", false).unwrap();
    story.delete("held", false).unwrap();
    assert_eq!(code(story.delete("held", true)), 42206);
    assert_eq!(code(story.register("t", holder("held", 1))), 42201);

    assert!(story.delete("s", true).and(story.delete("held", true)).is_ok());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_id_ever_means_two_schemas(steps in prop::collection::vec((0..7, 0..2, 1..5), 1..40)) {
        let (mut story, mut meanings) = (Story::new(), BTreeMap::new());
        for (action, subject, number) in steps {
            let subject = format!("s{subject}");
            match action {
                0 | 1 => _ = story.delete(&subject, action == 1),
                2 | 3 => _ = story.delete_version(&subject, number, action == 3),
                4 => {
                    story.log = story.compacted().into_iter().cloned().collect();
                    story.registry = loaded(&story.log);
                }
                _ => {
                    let (id, _) = story.register(&subject, record(&[&format!("f{number}?")])).unwrap();
                    prop_assert_eq!(*meanings.entry(id).or_insert(number), number);
                }
            }
        }
    }
}
