//! The machinery that confines a guest.
//!
//! - Its memory is followed by pages without access, as far as any address and offset can reach.
//! - It runs on a stack of its own, which ends in such pages too. The host's functions run on the host's stack.
//! - A fault in its code, or a tick of its timer, is turned by a signal handler into a return from the call.
//!
//! So compiled code checks neither addresses, nor the stack, nor the time. It holds no lock and owns nothing, and
//! there is never a frame of the host on its stack, so it can be abandoned at any instruction.

mod activation;
mod mapping;
mod segment;
mod signals;
mod timer;

pub use activation::{Activation, Ending, Place, Stack};
pub use mapping::Mapping;
pub use segment::Segment;
pub use timer::{Timer, is_out_of_time};
