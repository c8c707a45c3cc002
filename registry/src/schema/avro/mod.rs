//! The place of a format that is not read yet: no value of this type exists.

use serde_json::Value;

use super::{Incompatibility, Limits, PayloadError, Referenced, SchemaError};

#[derive(Debug)]
pub(super) struct Avro(std::convert::Infallible);

impl Avro {
    pub(super) fn parse(_: &str, _: &[Referenced<'_>], _: &Limits) -> Result<Self, SchemaError> {
        Err(SchemaError::invalid("this format is not supported"))
    }
    pub(super) fn canonical(&self) -> &str {
        match self.0 {}
    }
    pub(super) fn normalized(&self) -> String {
        match self.0 {}
    }
    pub(super) fn can_read(&self, _: &Self) -> Vec<Incompatibility> {
        match self.0 {}
    }
    pub(super) fn check(&self, _: &[u8]) -> Result<(), PayloadError> {
        match self.0 {}
    }
    pub(super) fn to_json(&self, _: &[u8]) -> Result<Value, PayloadError> {
        match self.0 {}
    }
    pub(super) fn encode(&self, _: &Value) -> Result<Vec<u8>, PayloadError> {
        match self.0 {}
    }
    pub(super) fn record_name(&self, _: &[u8]) -> Option<&str> {
        match self.0 {}
    }
}
