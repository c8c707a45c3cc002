//! How one input holds several things. They are set apart by a mark, since lengths would not survive mutation.

const MARK: &[u8] = b"\n<part>\n";

pub(crate) fn join(parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(MARK)
}

pub(crate) fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut unread = Some(input);
    std::iter::from_fn(move || {
        let rest = unread?;
        let end = rest.windows(MARK.len()).position(|it| it[0] == MARK[0] && it == MARK);
        unread = end.map(|end| &rest[end + MARK.len()..]);
        Some(&rest[..end.unwrap_or(rest.len())])
    })
}

/// One of `options`, by a byte of the input.
pub(crate) fn choose<T: Copy>(options: &[T], byte: u8) -> T {
    options[usize::from(byte) % options.len()]
}
