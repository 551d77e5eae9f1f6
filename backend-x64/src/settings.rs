//! What the caller can choose about code generation.

use crate::Hardening;
use rivus_ir_cfg::Attributes;

/// How to compile a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The instructions that may be used. A function can ask for more, with [`Attributes::X86_64_V3`].
    pub cpu: Cpu,
    /// Whether to spend time on better code. Without it no registers are planned across blocks, blocks keep their
    /// order, and only guaranteed tail calls become jumps. A function can decline, with [`Attributes::NO_OPTIMIZE`].
    pub optimize: bool,
    /// Whether the code is for the JIT, where symbols that the module does not define may be at any distance.
    pub jit: bool,
    /// Whether every function keeps its frame's address in `rbp`, and not only those that need to.
    pub frame_pointer: bool,
    /// A function whose frame takes more bytes than this, its return address included, is refused. What `alloca` takes
    /// at run time does not count. [`Settings::MAX_FRAME`] is the default, and the most that has any effect.
    pub max_frame: u32,
    /// What to do against attacks on the code.
    pub hardening: Hardening,
    /// Leaves the allocator only a few registers, so that small tests exercise spilling.
    pub few_registers: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            cpu: Cpu::V2,
            optimize: true,
            jit: false,
            frame_pointer: false,
            max_frame: Settings::MAX_FRAME,
            hardening: Hardening::default(),
            few_registers: false,
        }
    }
}

impl Settings {
    /// The size of the largest frame that the backend can address: a gigabyte.
    pub const MAX_FRAME: u32 = 1 << 30;

    /// These settings, with what a function's attributes add to them.
    pub(crate) fn for_function(self, attributes: Attributes) -> Settings {
        let cpu = if attributes.contains(Attributes::X86_64_V3) { Cpu::V3 } else { self.cpu };
        Settings { cpu, optimize: self.optimize && !attributes.contains(Attributes::NO_OPTIMIZE), ..self }
    }
}

/// A level of the x86-64 instruction set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cpu {
    /// x86-64-v2: SSE4.2 and `popcnt`.
    #[default]
    V2,
    /// x86-64-v3, of which the backend uses BMI1, BMI2, `lzcnt`, and AVX on up to 128 bits.
    V3,
}

impl Cpu {
    /// The highest level that the running processor has.
    pub fn native() -> Cpu {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
        {
            return Cpu::V3;
        }
        Cpu::V2
    }
}
