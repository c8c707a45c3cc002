//! Consumer groups and share groups.

mod migration;
mod offsets;
mod patterns;
mod properties;
mod reconciling;
mod refusals;
mod sharing;
mod static_members;
