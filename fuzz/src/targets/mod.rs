//! One file a parser. Each opens with the layout of its input, and what must hold.

pub(crate) mod batch;
pub(crate) mod jaas;
pub(crate) mod metadata_log;
pub(crate) mod properties;
pub(crate) mod request;
pub(crate) mod schema;
pub(crate) mod scram;
pub(crate) mod segments;
pub(crate) mod settings;
