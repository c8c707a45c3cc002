//! The properties format.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::settings::properties::{MAX_FILE_BYTES, SyntaxError, parse};

/// Each property as `line:key=value`.
fn read(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let properties = parse(bytes.as_ref()).unwrap();
    properties
        .iter()
        .map(|property| format!("{}:{}={}", property.line, property.key, property.value))
        .collect()
}

#[test]
fn an_equals_sign_a_colon_or_a_space_ends_the_key() {
    let file = "a=1\nb:2\nc 3\n  d \t= 4 \t\ne\nf==x:y\ng\\ h\\=i=5";
    assert_eq!(read(file), ["1:a=1", "2:b=2", "3:c=3", "4:d=4", "5:e=", "6:f==x:y", "7:g h=i=5"]);
}

#[test]
fn lines_are_counted_whatever_ends_them() {
    assert_eq!(read("# one\r\n\r\na=1\r! four\nb=2"), ["3:a=1", "5:b=2"]);
}

#[test]
fn a_continued_value_belongs_to_its_first_line() {
    assert_eq!(read("a=1,\\\r\n    2,\\  \n#3\nb=4"), ["1:a=1,2,#3", "4:b=4"]);
}

#[test]
fn neither_a_comment_nor_an_escaped_backslash_continues() {
    assert_eq!(read("# a\\\nb=c\\\\\nd=1"), ["2:b=c\\", "3:d=1"]);
}

#[test]
fn a_last_line_that_ends_in_a_backslash_still_counts() {
    assert_eq!(read("a=1\\"), ["1:a=1"]);
}

#[test]
fn every_encoding_that_editors_save_gives_the_same_text() {
    let utf16 = || "\u{feff}rack=Zürich".encode_utf16();
    let files = [
        "rack=Zürich".as_bytes().to_vec(),
        "\u{feff}rack=Zürich".as_bytes().to_vec(),
        b"rack=Z\xfcrich".to_vec(),
        b"\xef\xbb\xbfrack=Z\xfcrich".to_vec(),
        "rack=Zürich\n".bytes().chain(*b"# \xe9").collect(),
        br"rack=Z\u00FCrich".to_vec(),
        utf16().flat_map(u16::to_le_bytes).collect(),
        utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for file in files {
        assert_eq!(read(&file), ["1:rack=Zürich"], "{file:?}");
    }
}

#[test]
fn invisible_characters_from_a_web_page_are_spaces() {
    assert_eq!(read("\u{a0}a\u{a0}=\u{a0}1\u{200b}"), ["1:a=1"]);
}

#[test]
fn escapes_include_surrogate_pairs() {
    assert_eq!(read(r"a=\ud83e\udda6\t\:\q"), ["1:a=🦦\t:q"]);
}

#[test]
fn a_broken_escape_is_reported_with_its_line() {
    for value in [r"C:\users", r"\u12", r"\ud83e", r"\ud83e\u0041"] {
        assert_eq!(parse(format!("a=1\nb={value}").as_bytes()), Err(SyntaxError::Escape { line: 2 }));
    }
}

#[test]
fn what_cannot_be_a_properties_file_is_refused() {
    assert_eq!(parse(b"\x7fELF\x02\x01\0\0"), Err(SyntaxError::NotText));
    assert_eq!(parse(&vec![b'#'; MAX_FILE_BYTES + 1]), Err(SyntaxError::TooLarge));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_value_survives_being_escaped(inner in "\\PC{0,20}") {
        let escaped: String = inner.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        prop_assert_eq!(read(format!("k=<{escaped}>")), [format!("1:k=<{inner}>")]);
    }

    #[test]
    fn no_text_panics_or_gives_a_line_beyond_the_file(text in r"[a=: \\u0d8#é\r\n\x{a0}]{0,40}") {
        for property in parse(text.as_bytes()).unwrap_or_default() {
            prop_assert!(property.line <= text.split(['\r', '\n']).count());
        }
    }
}
