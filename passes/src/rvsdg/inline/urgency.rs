//! How much the speed of the calls in a region matters, by a profile or else by the region's place in its lambda.

use rivus_ir_cfg::{Heat, Symbols};
use rivus_ir_rvsdg::{Arm, Frequencies, Lambda, NodeKind, Region};
use smallvec::{SmallVec, smallvec};

/// An arm is cold if another is this many times as likely.
const COLD_ODDS: u32 = 100;

/// How much the speed of a call matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Urgency {
    Cold,
    /// It did not run when the profile was made, which says less than a hint does.
    Unseen,
    Normal,
    InLoop,
    /// Only a profile can tell.
    Hot,
}

impl Urgency {
    /// That of the calls in a region of a function that has a profile.
    pub fn measured(lambda: &Lambda, region: Region, frequencies: &Frequencies, symbols: &Symbols) -> Urgency {
        match symbols.heat(lambda.symbol, frequencies.region(region)) {
            Heat::Cold => Urgency::Unseen,
            Heat::Warm => Urgency::Normal,
            Heat::Hot => Urgency::Hot,
        }
    }

    /// The regions of a node in a region of this urgency, and a guess at theirs.
    pub fn within(self, lambda: &Lambda, node: NodeKind) -> SmallVec<[(Region, Urgency); 2]> {
        match node {
            NodeKind::Simple(_) => SmallVec::new(),
            NodeKind::Theta(theta) => {
                smallvec![(lambda.thetas[theta].body, if self == Urgency::Cold { self } else { Urgency::InLoop })]
            }
            NodeKind::Gamma(gamma) => {
                let arms = &lambda.gammas[gamma].arms;
                let heaviest = arms.iter().map(|arm| arm.weight.0).max().unwrap_or(0);
                let urgency = |arm: &Arm| {
                    let is_cold = lambda.regions[arm.region].is_dead_end() || arm.weight.0 < heaviest / COLD_ODDS;
                    if is_cold { Urgency::Cold } else { self }
                };
                arms.iter().map(|arm| (arm.region, urgency(arm))).collect()
            }
        }
    }
}
