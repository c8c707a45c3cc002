//! Finds the value that counts among a topic's or a group's own, the dynamic ones, the file's and the default.

use std::collections::BTreeMap;
use std::time::Duration;

use super::node::NodeSettings;
use super::setting::Setting;

/// The values that were set at run time on one topic, one group, one broker or the cluster.
pub type Overrides = BTreeMap<String, String>;

/// Where a value comes from. `as i8` is its code in DescribeConfigs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i8)]
pub enum Source {
    Topic = 1,
    Broker = 2,
    Cluster = 3,
    Static = 4,
    Default = 5,
    Group = 8,
}

/// The file's values under the cluster's and this broker's dynamic ones.
#[derive(Clone, Copy, Debug)]
pub struct Layers<'a> {
    pub node: &'a NodeSettings,
    pub cluster: &'a Overrides,
    pub broker: &'a Overrides,
}

/// One value that a setting could take, under its own name or a synonym's.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub(super) setting: &'static Setting,
    pub(super) value: &'a str,
    pub(super) source: Source,
}

impl Candidate<'_> {
    pub(super) fn number(&self) -> Option<i64> {
        self.value.parse::<i64>().ok().map(|number| number.saturating_mul(self.setting.scale))
    }
}

/// The values that one topic, group or broker sees. The default view sees only the table's defaults.
#[derive(Clone, Copy, Default)]
pub(super) struct View<'a> {
    pub(super) layers: Option<Layers<'a>>,
    /// With these, the view takes the settings of a topic or a group; without, broker settings.
    pub(super) own: Option<(&'a Overrides, Source)>,
}

impl<'a> Layers<'a> {
    pub(super) fn of_broker(self) -> View<'a> {
        View { layers: Some(self), own: None }
    }

    pub(super) fn of_topic(self, own: &'a Overrides) -> View<'a> {
        View { layers: Some(self), own: Some((own, Source::Topic)) }
    }

    pub(super) fn of_group(self, own: &'a Overrides) -> View<'a> {
        View { layers: Some(self), own: Some((own, Source::Group)) }
    }

    fn get(self, setting: &Setting, source: Source) -> Option<&'a str> {
        match source {
            Source::Broker => self.broker.get(setting.name).map(String::as_str),
            Source::Cluster => self.cluster.get(setting.name).map(String::as_str),
            Source::Static => self.node.given.get(setting),
            Source::Topic | Source::Group | Source::Default => None,
        }
    }
}

impl<'a> View<'a> {
    /// A topic's own values over the table's defaults.
    pub(super) fn of_topic_alone(own: &'a Overrides) -> Self {
        Self { layers: None, own: Some((own, Source::Topic)) }
    }

    /// Every value that the setting has, the one that counts first.
    pub(super) fn candidates(self, setting: &'static Setting) -> impl Iterator<Item = Candidate<'a>> {
        let own = self
            .own
            .and_then(|(own, source)| Some(Candidate { setting, value: own.get(setting.name)?, source }));
        let inherited =
            [Source::Broker, Source::Cluster, Source::Static].into_iter().flat_map(move |source| {
                setting.synonyms().skip(usize::from(self.own.is_some())).filter_map(move |setting| {
                    Some(Candidate { setting, value: self.layers?.get(setting, source)?, source })
                })
            });
        let default = setting.synonyms().filter_map(|setting| {
            Some(Candidate { setting, value: setting.default?, source: Source::Default })
        });
        own.into_iter().chain(inherited).chain(default)
    }

    pub(super) fn text(self, setting: &'static Setting) -> &'a str {
        self.candidates(setting).next().map_or("", |candidate| candidate.value)
    }

    pub(super) fn flag(self, setting: &'static Setting) -> bool {
        self.text(setting) == "true"
    }

    /// The number, if there is one and `T` holds it. For an unsigned `T`, Kafka's -1 comes out as `None`.
    pub(super) fn optional<T: TryFrom<i64>>(self, setting: &'static Setting) -> Option<T> {
        self.candidates(setting).find_map(|candidate| candidate.number())?.try_into().ok()
    }

    /// Passes over a stored value that does not fit, which only another release can have written.
    pub(super) fn number<T: TryFrom<i64>>(self, setting: &'static Setting) -> T {
        let number = self.candidates(setting).find_map(|candidate| candidate.number()?.try_into().ok());
        number.expect("the setting has a default that fits the type")
    }

    pub(super) fn real(self, setting: &'static Setting) -> f64 {
        let number = self.candidates(setting).find_map(|candidate| candidate.value.parse().ok());
        number.expect("the setting has a default that is a number")
    }

    pub(super) fn duration(self, setting: &'static Setting) -> Duration {
        Duration::from_millis(self.number(setting))
    }

    /// `None` for both of Kafka's ways to say never: a negative number and the largest.
    pub(super) fn time_limit(self, setting: &'static Setting) -> Option<Duration> {
        self.optional(setting).filter(|&millis| millis != i64::MAX as u64).map(Duration::from_millis)
    }
}
