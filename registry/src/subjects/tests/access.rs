use super::*;

fn on(action: Action, topic: &str) -> Permission {
    Permission { action, topic: Some(topic.into()) }
}

#[test]
fn a_caller_sees_only_the_subjects_of_topics_that_it_may_describe() {
    let mut story = Story::new();
    story.register("orders-value", record(&["a"])).unwrap();
    story.register("orders-key", record(&["b"])).unwrap();
    story.register("hidden-value", record(&["a"])).unwrap();
    story.register("hidden-key", holder("orders-value", 1)).unwrap();
    story.granted = Some(vec![on(Action::Describe, "orders")]);

    let listing = Listing::default;
    assert_eq!(story.subjects(Shown::All), json!(["orders-key", "orders-value"]));
    let schemas = story.ask(Request::Schemas { listing: listing(), latest_only: false }).unwrap();
    assert!(!schemas.to_string().contains("hidden"));
    assert_eq!(story.by_id(1).unwrap()["subject"], "orders-value");
    assert_eq!(story.ask(Request::SubjectsOf { id: 1, listing: listing() }), Ok(json!(["orders-value"])));
    let referrers =
        Request::ReferencedBy { subject: "orders-value".into(), which: Which::Latest, listing: listing() };
    assert_eq!(story.ask(referrers), Ok(json!([])));
    assert_eq!(story.by_id(3), Err(Error::SchemaDenied("3".into())));
}

#[test]
fn a_reference_needs_its_subject_described_whether_or_not_it_exists() {
    let mut story = Story::new();
    story.register("com.example.R", record(&["a"])).unwrap();
    story.granted = Some(vec![on(Action::Write, "orders")]);

    for subject in ["com.example.R", "com.example.Missing"] {
        assert_eq!(
            story.register("orders-value", holder(subject, 1)),
            Err(Error::Denied(on(Action::Describe, subject)))
        );
    }
}

#[test]
fn importing_into_any_subject_is_the_clusters_business() {
    let mut story = Story { granted: Some(vec![on(Action::AlterConfigs, "orders")]), ..Story::new() };

    assert!(story.set_mode(Some("orders-value"), Mode::ReadOnly, false).is_ok());
    let denied = Error::Denied(Permission { action: Action::AlterConfigs, topic: None });
    assert_eq!(story.set_mode(Some("orders-value"), Mode::Import, false), Err(denied));
}
