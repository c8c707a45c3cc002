//! The words in which the table is written.

use crate::settings::setting::{Kind, Limitation, Range, Setting};

/// Names each setting and lists them all. A setting's doc comment is its line of help.
macro_rules! settings {
    ($list:ident: $($(#[doc = $help:literal])* $name:ident = $setting:expr;)*) => {
        $(pub(in crate::settings) static $name: Setting = $setting.help(concat!($($help),*));)*
        pub(super) static $list: &[&Setting] = &[$(&$name),*];
    };
}

/// Lists settings that have no effect for one reason, which is their line of help.
macro_rules! without_effect {
    ($($(#[doc = $help:literal])+ $list:ident = $settings:tt;)*) => {
        $(pub(super) static $list: &[&Setting] = without_effect!(@list concat!($($help),+), $settings);)*
    };
    (@list $help:expr, [$($setting:expr,)*]) => {
        &[$(&$setting.without_effect().help($help)),*]
    };
}

pub(super) use {settings, without_effect};

const fn setting(name: &'static str, kind: Kind, range: Range) -> Setting {
    Setting {
        name,
        kind,
        range,
        limitation: None,
        default: None,
        fallback: None,
        bounds: None,
        scale: 1,
        is_dynamic: false,
        has_effect: true,
        help: "",
    }
}

pub(super) const fn boolean(name: &'static str) -> Setting {
    setting(name, Kind::Boolean, Range::Flag)
}

pub(super) const fn string(name: &'static str) -> Setting {
    setting(name, Kind::String, Range::Any)
}

pub(super) const fn short(name: &'static str) -> Setting {
    setting(name, Kind::Short, Range::Whole { min: i16::MIN as i64, max: i16::MAX as i64 })
}

pub(super) const fn int(name: &'static str) -> Setting {
    setting(name, Kind::Int, Range::Whole { min: i32::MIN as i64, max: i32::MAX as i64 })
}

pub(super) const fn long(name: &'static str) -> Setting {
    setting(name, Kind::Long, Range::Whole { min: i64::MIN, max: i64::MAX })
}

pub(super) const fn double(name: &'static str) -> Setting {
    setting(name, Kind::Double, Range::Number)
}

pub(super) const fn list(name: &'static str) -> Setting {
    setting(name, Kind::List, Range::Any)
}

pub(super) const fn class(name: &'static str) -> Setting {
    setting(name, Kind::Class, Range::Any)
}

pub(super) const fn password(name: &'static str) -> Setting {
    setting(name, Kind::Password, Range::Any)
}

/// A topic's or a group's own value for a broker setting, with that setting's type, range and help.
pub(super) const fn overriding(broker: &'static Setting, name: &'static str) -> Setting {
    Setting { name, default: None, fallback: Some(broker), ..*broker }
}

impl Setting {
    pub(super) const fn default(self, value: &'static str) -> Self {
        Self { default: Some(value), ..self }
    }

    pub(super) const fn or_else(self, fallback: &'static Setting) -> Self {
        Self { fallback: Some(fallback), ..self }
    }

    pub(super) const fn bounded_by(self, min: &'static Setting, max: &'static Setting) -> Self {
        Self { bounds: Some([min, max]), ..self }
    }

    pub(super) const fn within(self, range: Range) -> Self {
        Self { range, ..self }
    }

    pub(super) const fn between(self, min: i64, max: i64) -> Self {
        self.within(Range::Whole { min, max })
    }

    pub(super) const fn at_least(self, min: i64) -> Self {
        let Range::Whole { max, .. } = self.range else { panic!("only whole numbers have a minimum") };
        self.between(min, max)
    }

    pub(super) const fn non_zero(self) -> Self {
        let Range::Whole { min, max } = self.range else { panic!("only whole numbers leave out zero") };
        self.within(Range::NonZero { min, max })
    }

    pub(super) const fn one_of(self, words: &'static [&'static str]) -> Self {
        self.within(Range::OneOf(words))
    }

    /// Refuses every other value, giving a reason and a remedy.
    pub(super) const fn only(self, allowed: &'static [&'static str], reason: &'static str) -> Self {
        Self { limitation: Some(Limitation { allowed, reason }), ..self }
    }

    pub(super) const fn in_minutes(self) -> Self {
        Self { scale: 60 * 1000, ..self }
    }

    pub(super) const fn in_hours(self) -> Self {
        Self { scale: 60 * 60 * 1000, ..self }
    }

    pub(super) const fn dynamic(self) -> Self {
        Self { is_dynamic: true, ..self }
    }

    pub(super) const fn without_effect(self) -> Self {
        Self { has_effect: false, ..self }
    }

    pub(super) const fn help(self, help: &'static str) -> Self {
        if help.is_empty() { self } else { Self { help: help.trim_ascii(), ..self } }
    }
}
