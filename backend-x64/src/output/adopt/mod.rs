//! Takes back what an assembler has made of the assembly text that a module carries.
//!
//! A *stub* is a function whose body is such text. Front ends make one for each statement of inline assembly.

mod object;
mod stubs;

pub use self::object::adopt_object;
pub use stubs::adopt_stubs;
