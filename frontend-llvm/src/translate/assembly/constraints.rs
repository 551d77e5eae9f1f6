//! The syntax of LLVM's constraint strings, such as `=&r,={ax},1,*m,~{memory}`.

use crate::error::{Result, excerpt, refuse};

/// What is asked for one operand, label or clobber.
#[derive(Clone, Copy)]
pub struct Constraint<'a> {
    pub role: Role,
    /// Whether the argument is the address of the operand.
    pub is_indirect: bool,
    /// The alternatives, with `|` between them.
    pub text: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// An early one is written before all the inputs have been read.
    Output {
        is_early: bool,
    },
    Input,
    Label,
    Clobber,
}

/// One of the places that an operand may be in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Code<'a> {
    /// A class, such as `r` or `Yz`.
    Class(&'a str),
    /// What stood in braces.
    Register(&'a str),
    /// The place of the output with this number.
    Tie(usize),
}

pub fn parse(text: &[u8]) -> Result<Vec<Constraint<'_>>> {
    let Some(text) = str::from_utf8(text).ok().filter(|text| text.is_ascii()) else {
        refuse!("`{}` is not a list of constraints", excerpt(text));
    };
    Ok(text.split(',').filter(|one| !one.is_empty()).map(Constraint::new).collect())
}

impl<'a> Constraint<'a> {
    fn new(whole: &'a str) -> Constraint<'a> {
        let text = whole.trim_start_matches(['=', '~', '!', '*', '&', '%']);
        let marks = &whole[..whole.len() - text.len()];
        let role = match marks.as_bytes() {
            [b'=', ..] => Role::Output { is_early: whole.contains('&') },
            [b'~', ..] => Role::Clobber,
            [b'!', ..] => Role::Label,
            _ => Role::Input,
        };
        Constraint { role, is_indirect: marks.contains('*'), text }
    }

    pub fn is_output(&self) -> bool {
        matches!(self.role, Role::Output { .. })
    }

    /// Whether it is part of the call's result.
    pub fn is_returned(&self) -> bool {
        self.is_output() && !self.is_indirect
    }

    pub fn takes_argument(&self) -> bool {
        self.role == Role::Input || self.is_output() && self.is_indirect
    }

    /// The name in a clobber.
    pub fn clobbered(&self) -> Option<&'a str> {
        self.text.strip_prefix('{')?.strip_suffix('}').filter(|_| self.role == Role::Clobber)
    }

    pub fn alternatives(&self) -> usize {
        self.text.split('|').count()
    }

    /// The codes of an alternative. A constraint with only one has that for all.
    pub fn codes(&self, alternative: usize) -> impl Iterator<Item = Code<'a>> + Clone + use<'a> {
        let mut rest = self.text.split('|').take(alternative + 1).last().unwrap_or_default();
        std::iter::from_fn(move || {
            let (code, length) = match rest.as_bytes().first()? {
                b'{' if let Some(end) = rest.find('}') => (Code::Register(&rest[1..end]), end + 1),
                b'^' if let Some(class) = rest.get(1..3) => (Code::Class(class), 3),
                b'0'..=b'9' => {
                    let length = rest.bytes().take_while(u8::is_ascii_digit).count();
                    (Code::Tie(rest[..length].parse().unwrap_or(usize::MAX)), length)
                }
                _ => (Code::Class(&rest[..1]), 1),
            };
            rest = &rest[length..];
            Some(code)
        })
    }
}
