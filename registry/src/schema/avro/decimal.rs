//! Decimals between Avro's two's-complement bytes and text such as `-12.50`.

use super::types::{Decimal, Type};

/// What fits 128 bits, and the most that the common databases have. Wider ones are left as bytes.
const MAX_PRECISION: u64 = 38;

impl Decimal {
    /// The type's decimal, if it is one that JSON shows as text.
    pub(super) fn shown_for(this: &Type) -> Option<Self> {
        this.decimal().filter(|decimal| decimal.precision <= MAX_PRECISION)
    }

    pub(super) fn text(self, bytes: &[u8]) -> Option<String> {
        let sign = if bytes.first().is_some_and(|&first| first >= 0x80) { -1 } else { 0 };
        let unscaled =
            bytes.iter().try_fold(sign, |sum: i128, &byte| Some(sum.checked_mul(256)? | i128::from(byte)))?;
        let scale = self.scale as usize;
        let digits = format!("{:0width$}", unscaled.unsigned_abs(), width = scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let (minus, dot) = (if unscaled < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" });
        Some(format!("{minus}{whole}{dot}{fraction}"))
    }

    /// The fewest bytes, or exactly `size`. Nothing is rounded: too many digits give `None`.
    pub(super) fn bytes(self, text: &str, size: Option<usize>) -> Option<Vec<u8>> {
        let unscaled = self.unscaled(text)?;
        let spare_bits = if unscaled < 0 { unscaled.leading_ones() } else { unscaled.leading_zeros() } - 1;
        let all = unscaled.to_be_bytes();
        let needed = &all[spare_bits as usize / 8..];
        let padding = size.map_or(Some(0), |size| size.checked_sub(needed.len()))?;
        Some([&vec![if unscaled < 0 { 0xff } else { 0 }; padding], needed].concat())
    }

    fn unscaled(self, text: &str) -> Option<i128> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if !whole.ends_with(|last: char| last.is_ascii_digit()) {
            return None;
        }
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let shift = self.scale as i64 + i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
        let factor = 10_i128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
        let unscaled = match shift {
            0.. => digits.checked_mul(factor)?,
            _ => (digits % factor == 0).then_some(digits / factor)?,
        };
        (unscaled.unsigned_abs() < 10_u128.pow(self.precision as u32)).then_some(unscaled)
    }
}
