//! The bound on the work of checking one value.

use crate::schema::PayloadError;

/// Steps that are left. A step is one rule applied to one value, or about as much other work.
pub(super) struct Fuel(usize);

impl Fuel {
    /// Most payloads take under one step a byte. Small ones get room for long lists of alternatives.
    pub(super) fn for_payload(bytes: usize) -> Self {
        Self(((1 << 12) + 256 * bytes).min((1 << 22) + 16 * bytes))
    }

    pub(super) fn left(&self) -> usize {
        self.0
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), PayloadError> {
        self.0 = self.0.saturating_sub(steps);
        match self.0 {
            0 => Err(PayloadError::new(
                "checking the value takes too many steps; give the schema fewer alternatives",
            )),
            _ => Ok(()),
        }
    }

    /// For a pass over text.
    pub(super) fn spend_bytes(&mut self, bytes: usize) -> Result<(), PayloadError> {
        self.spend(1 + bytes / 8)
    }
}
