//! The refusal of a function that the backend cannot compile.

use rivus_ir_cfg::{Locations, SourceLoc, Sources};

/// Something that the backend cannot compile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unsupported: {what}{}", place.iter().map(|place| format!(", at {place}")).collect::<String>())]
pub struct Unsupported {
    /// What it is.
    pub what: &'static str,
    /// Where it came from.
    pub loc: SourceLoc,
    /// That place for people, such as `main.c:12:5`, if the function has line information.
    pub place: Option<Box<str>>,
}

impl Unsupported {
    pub(crate) fn new(what: &'static str, loc: SourceLoc) -> Unsupported {
        Unsupported { what, loc, place: None }
    }

    /// Spells out a row of the function's table, whose number would mean nothing outside it.
    pub(crate) fn placed(self, locations: &Locations, sources: &Sources) -> Unsupported {
        if locations.is_empty() {
            return self;
        }
        let place = locations.describe(self.loc, sources).or(locations.describe(SourceLoc::OPENING, sources));
        Unsupported { loc: SourceLoc::NONE, place: place.map(|place| place.to_string().into()), ..self }
    }
}
