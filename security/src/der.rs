//! The little of DER that has to be written or taken apart here.

pub(crate) const INTEGER: u8 = 0x02;
pub(crate) const OCTETS: u8 = 0x04;
pub(crate) const OBJECT_ID: u8 = 0x06;
pub(crate) const SEQUENCE: u8 = 0x30;
/// The explicit tag `[0]`.
pub(crate) const FIRST_FIELD: u8 = 0xa0;

/// One value whose content is these parts.
pub(crate) fn value(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let len = content.len().to_be_bytes();
    let digits = &len[content.len().leading_zeros() as usize / 8..];
    match content.len() {
        short @ ..0x80 => [&[tag, short as u8], &content[..]].concat(),
        _ => [&[tag, 0x80 | digits.len() as u8], digits, &content].concat(),
    }
}

/// The content of the value at the start, which must have this tag, and what follows it.
pub(crate) fn split(tag: u8, bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&first, rest) = bytes.strip_prefix(&[tag])?.split_first()?;
    if first < 0x80 {
        return rest.split_at_checked(first.into());
    }
    let (digits, rest) = rest.split_at_checked((first & 0x7f).into())?;
    let len =
        digits.iter().try_fold(0_usize, |len, &digit| Some(len.checked_mul(256)? | usize::from(digit)))?;
    rest.split_at_checked(len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_splits_into_its_content_and_a_cut_one_does_not() {
        for len in [0, 1, 127, 128, 255, 256, 70_000] {
            let content = vec![7; len];
            let bytes = value(OCTETS, &[&content]);

            assert_eq!(split(OCTETS, &bytes), Some((&content[..], &[][..])));
            assert_eq!(split(OCTETS, &bytes[..bytes.len() - 1]), None);
        }
        assert_eq!(value(OCTETS, &[&[7; 256]])[..4], [OCTETS, 0x82, 1, 0]);
    }
}
