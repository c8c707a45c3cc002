//! Who is at the other end: key stores, TLS configurations, JAAS text, and both sides of SASL's mechanisms.
//!
//! This crate is internal to Ottla. It is set up from Kafka's settings and the files that they name, and knows no
//! runtime or socket. Brokers and clients move its bytes, and fetch what it asks for.

mod der;
mod files;
mod jaas;
pub mod sasl;
mod secret;
mod settings;
mod stores;
pub mod tls;
pub mod tokens;

pub use jaas::Jaas;
pub use secret::Secret;
pub use settings::{SettingError, Settings};
