//! Where the calling conventions put arguments and results.
//!
//! In that of System V, C never returns more than two integers and two floats. Further results go in the other
//! caller-saved registers, and then on the stack, above the arguments. Live values lie above both.

use crate::Settings;
use crate::mir::{Reg, RegSet};
use rivus_ir_cfg::{AbiParam, CallingConvention, Passing, Signature, Type};
use smallvec::SmallVec;

/// The alignment of the stack at a call.
pub const STACK_ALIGN: u32 = 16;

pub const INT_ARGUMENTS: [Reg; 6] = [Reg::RDI, Reg::RSI, Reg::RDX, Reg::RCX, Reg::R8, Reg::R9];
pub const XMM_ARGUMENTS: u32 = 8;
const INT_RESULTS: [Reg; 7] = [Reg::RAX, Reg::RDX, Reg::RCX, Reg::RSI, Reg::RDI, Reg::R8, Reg::R9];
/// Each also has a word of the caller's stack, where the callee may store it.
pub const WINDOWS_ARGUMENTS: [Reg; 4] = [Reg::RCX, Reg::RDX, Reg::R8, Reg::R9];
const X87_RESULTS: u32 = 2;

/// Where one value crosses a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Reg(Reg),
    /// In the upper half of the `ymm` register with this number.
    Upper(u8),
    /// This far above the stack pointer at the call.
    Stack(u32),
    /// On the x87 stack, the first result on top.
    X87,
}

/// The locations of a signature.
#[derive(Debug, Default)]
pub struct Convention {
    pub params: SmallVec<[Location; 8]>,
    pub results: SmallVec<[Location; 2]>,
    /// How many general and vector registers the parameters take.
    pub int_registers: u32,
    pub xmm_registers: u32,
    /// The bytes of stack that the parameters take.
    pub param_bytes: u32,
    /// The same with the results.
    pub callee_bytes: u32,
    /// The same with the live values.
    pub stack_bytes: u32,
}

impl Convention {
    pub fn of(signature: &Signature) -> Convention {
        let mut convention = Convention::default();
        let mut low_half = None;
        let (passed, given) = signature.passed_counts();
        let is_windows = signature.convention == CallingConvention::Windows;
        if is_windows {
            convention.stack_bytes = 8 * WINDOWS_ARGUMENTS.len() as u32;
        }
        for param in &signature.params[..passed] {
            let location = match convention.place_high_half(param.ty, low_half) {
                Some(location) => location,
                None if is_windows => convention.place_by_position(param.ty),
                None => convention.place_param(param, signature.variadic),
            };
            low_half = (param.passing == Passing::Pair).then_some(location);
            convention.params.push(location);
        }
        convention.param_bytes = convention.stack_bytes;

        let mut ints = INT_RESULTS.into_iter().map(Location::Reg);
        let mut xmms = (0..XMM_ARGUMENTS).map(|number| Location::Reg(Reg::xmm(number)));
        let mut x87s = (0..X87_RESULTS).map(|_| Location::X87);
        for result in &signature.results[..given] {
            let register = convention.place_high_half(result.ty, low_half).or_else(|| match result.ty {
                Type::F80 => x87s.next(),
                ty if in_xmm(ty) => xmms.next(),
                _ => ints.next(),
            });
            let location = register.unwrap_or_else(|| convention.push_value(result.ty));
            low_half = (result.passing == Passing::Pair).then_some(location);
            convention.results.push(location);
        }
        convention.callee_bytes = convention.stack_bytes;

        for live in &signature.params[passed..] {
            let location = convention.push_value(live.ty);
            convention.params.push(location);
        }
        convention.results.extend_from_slice(&convention.params[passed..][..signature.returned().len() - given]);
        if signature.handler().is_some() {
            // The last result is not a value at all, but the choice of an edge.
            convention.results.extend([Reg::RAX, Reg::RDX, Reg::NONE].map(Location::Reg));
        }
        convention
    }

    /// Leaves only what the unwinder gives to a call that catches.
    pub fn forget_returned(&mut self, signature: &Signature) {
        self.results[..signature.returned().len()].fill(Location::Reg(Reg::NONE));
    }

    /// The location of a value, if that follows from where the low half of its pair is.
    fn place_high_half(&mut self, ty: Type, low_half: Option<Location>) -> Option<Location> {
        match low_half? {
            Location::Reg(reg) => reg.is_xmm().then_some(Location::Upper(reg.number())),
            _ => Some(self.push_value(ty)),
        }
    }

    fn place_param(&mut self, param: &AbiParam, is_variadic: bool) -> Location {
        let ints_left = INT_ARGUMENTS.len() as u32 - self.int_registers;
        match param.passing {
            Passing::ByValue { size, align } => self.push(size, align.max(8)),
            // `va_arg` could not find the upper half of a register.
            _ if is_wide_vector(param) && (is_variadic || self.xmm_registers == XMM_ARGUMENTS) => self.push(16, 32),
            Passing::Pair if param.ty == Type::I64 && ints_left < 2 => self.push(8, 16),
            _ if !in_xmm(param.ty) && ints_left > 0 => {
                self.int_registers += 1;
                Location::Reg(INT_ARGUMENTS[self.int_registers as usize - 1])
            }
            _ if in_xmm(param.ty) && param.ty != Type::F80 && self.xmm_registers < XMM_ARGUMENTS => {
                self.xmm_registers += 1;
                Location::Reg(Reg::xmm(self.xmm_registers - 1))
            }
            _ => self.push_value(param.ty),
        }
    }

    fn place_by_position(&mut self, ty: Type) -> Location {
        let position = self.params.len();
        match WINDOWS_ARGUMENTS.get(position) {
            Some(_) if in_xmm(ty) => Location::Reg(Reg::xmm(position as u32)),
            Some(&reg) => Location::Reg(reg),
            None => self.push_value(ty),
        }
    }

    /// The registers in which a variadic function may have been given further arguments.
    pub fn spare_registers(&self, signature: &Signature) -> SmallVec<[Reg; 16]> {
        let (ints, xmms) = match signature.convention {
            CallingConvention::Windows => {
                let taken = self.params.len().min(WINDOWS_ARGUMENTS.len());
                (&WINDOWS_ARGUMENTS[taken..], taken as u32..WINDOWS_ARGUMENTS.len() as u32)
            }
            _ => (&INT_ARGUMENTS[self.int_registers as usize..], self.xmm_registers..XMM_ARGUMENTS),
        };
        ints.iter().copied().chain(xmms.map(Reg::xmm)).collect()
    }

    /// What a function must keep besides the registers that System V asks for. Callers do not count on these.
    pub fn also_preserved(&self, signature: &Signature) -> RegSet {
        let most = (RegSet::CALLER_SAVED & RegSet::GENERAL) - RegSet::only(Reg::R11);
        let mut preserved = match signature.convention {
            CallingConvention::SystemV => return RegSet::EMPTY,
            CallingConvention::Windows => {
                (6..16).fold(RegSet::of(&[Reg::RSI, Reg::RDI]), |set, number| set | RegSet::only(Reg::xmm(number)))
            }
            CallingConvention::PreserveMost => most,
            CallingConvention::PreserveAll => most | RegSet::XMM,
        };
        for location in &self.results {
            if let Location::Reg(reg) = *location {
                preserved.remove(reg);
            }
        }
        if signature.params.iter().any(|param| param.passing == Passing::StructReturn) {
            preserved.remove(Reg::RAX);
        }
        preserved
    }

    fn push_value(&mut self, ty: Type) -> Location {
        let bytes = ty.bytes().next_multiple_of(8);
        self.push(bytes, bytes)
    }

    /// Saturates, so that an absurd total is refused with the rest of the frame.
    fn push(&mut self, size: u32, align: u32) -> Location {
        const LIMIT: u64 = Settings::MAX_FRAME as u64;
        let offset = u64::from(self.stack_bytes).next_multiple_of(align.into()).min(LIMIT);
        self.stack_bytes = (offset + u64::from(size)).next_multiple_of(8).min(LIMIT) as u32;
        Location::Stack(offset as u32)
    }
}

/// The alignment that the stack needs at a call, which only a struct passed by value or a 256-bit vector can raise.
pub fn stack_align(signature: &Signature) -> u32 {
    signature.params.iter().fold(STACK_ALIGN, |greatest, param| match param.passing {
        Passing::ByValue { align, .. } => greatest.max(align),
        _ if is_wide_vector(param) => greatest.max(32),
        _ => greatest,
    })
}

fn is_wide_vector(param: &AbiParam) -> bool {
    param.passing == Passing::Pair && param.ty == Type::V128
}

fn in_xmm(ty: Type) -> bool {
    ty.is_float() || ty.is_vector()
}
