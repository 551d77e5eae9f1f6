//! What LLVM's assembler reads and GNU's does not.

/// The text without comments in the style of C, and with `.intel_syntax` meaning what it does to LLVM. Its lines keep
/// their numbers.
pub fn for_gnu_assembler(mut rest: &str) -> String {
    const INTEL: &str = ".intel_syntax";
    let mut text = String::with_capacity(rest.len());
    while let Some(first) = rest.chars().next() {
        let line = || rest.find('\n').unwrap_or(rest.len());
        let (length, is_comment) = match rest.as_bytes() {
            [b'/', b'/', ..] => (line(), true),
            [b'/', b'*', ..] if let Some(end) = rest[2..].find("*/") => (end + 4, true),
            [b'#', ..] => (line(), false),
            [b'"', ..] => (string_length(rest), false),
            [b'\'', b'"' | b'#' | b'/', ..] => (2, false),
            _ if rest.starts_with(INTEL) => (INTEL.len(), false),
            _ => (first.len_utf8(), false),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        match piece {
            _ if is_comment => text.extend(std::iter::once(" ").chain(piece.matches('\n'))),
            INTEL if !rest.trim_start_matches([' ', '\t']).starts_with(char::is_alphabetic) => {
                text.extend([INTEL, " noprefix"])
            }
            _ => text += piece,
        }
    }
    text
}

/// The length of the string that `text` starts with, quotes included.
fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let ends = |byte| {
        let was_escaped = is_escaped;
        is_escaped = byte == b'\\' && !was_escaped;
        byte == b'"' && !was_escaped
    };
    text.bytes().position(ends).map_or(text.len(), |end| end + 1)
}

#[test]
fn only_comments_go() {
    let text = "inc rax // \"one\n.ascii \"a\\\"//b\" /* c://\n */ # \"d\n.intel_syntax\n.intel_syntax noprefix";
    let expected = "inc rax  \n.ascii \"a\\\"//b\"  \n # \"d\n.intel_syntax noprefix\n.intel_syntax noprefix";
    assert_eq!(for_gnu_assembler(text), expected);
}
