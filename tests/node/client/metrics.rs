//! What `/metrics` answers.

use std::collections::BTreeMap;

use super::Http;

/// By the series as it is written, such as `name{label="value"}`.
pub(crate) struct Metrics(pub(crate) BTreeMap<String, f64>);

impl Http {
    #[track_caller]
    pub(crate) fn metrics(&self) -> Metrics {
        let (answer, mut all) = (self.get("/metrics"), BTreeMap::new());
        assert_eq!(answer.status, 200, "{answer:?}");
        for line in answer.body.lines().filter(|line| !line.starts_with('#')) {
            let (series, value) = line.rsplit_once(' ').unwrap();
            assert_eq!(all.insert(series.to_owned(), value.parse().unwrap()), None, "{series} comes twice");
        }
        Metrics(all)
    }
}

impl Metrics {
    /// Of the series with this name that have these labels, among others.
    pub(crate) fn values(&self, name: &str, labels: &[(&str, &str)]) -> Vec<f64> {
        let has = |series: &str, (key, value): &(&str, &str)| {
            ['{', ','].iter().any(|before| series.contains(&format!("{before}{key}=\"{value}\"")))
        };
        let named = self.0.iter().filter(|(series, _)| series.split('{').next() == Some(name));
        named
            .filter(|(series, _)| labels.iter().all(|label| has(series, label)))
            .map(|(_, &value)| value)
            .collect()
    }

    #[track_caller]
    pub(crate) fn value(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let values = self.values(name, labels);
        assert_eq!(values.len(), 1, "series of {name} with {labels:?}");
        values[0]
    }
}
