//! Chooses a place for each operand of a statement.

use super::constraints::{Code, Constraint, Role};
use super::registers::{General, vector_named, x87_named};
use super::stub::RESULTS;
use crate::error::{Fault, Result, excerpt, refuse};
use rivus_ir_cfg::Symbol;
use std::iter::repeat;

/// An operand that needs a place.
pub struct Request<'a> {
    pub constraint: Constraint<'a>,
    /// Zero for a struct or an array.
    pub bits: u32,
    pub class: Class,
    pub constant: Option<Constant<'a>>,
    /// Whether it is the address of something that is known to fit a general register.
    pub points_to_word: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Integer,
    /// One of the types that the x87 can load.
    Float,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Constant<'a> {
    Number { value: i64, width: u32 },
    Address { symbol: Symbol, name: &'a str, offset: i32 },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place<'a> {
    General(General),
    /// `rdx:rax`.
    Pair,
    /// At the address in this register.
    Memory(General),
    /// In the buffer, whose address is in this register.
    Buffer(General),
    Vector(u8),
    /// This deep in the x87 stack.
    X87(u8),
    Immediate(Constant<'a>),
    /// An operand that must be a constant, and is not. That is no fault if the statement turns out to be dead.
    NotConstant,
    /// The truth of a condition after the template, which the stub puts in this register.
    Condition(&'a str, General),
    /// The exit with this number. Falling through is exit 0.
    Label(usize),
    /// It is a clobber.
    Nowhere,
}

impl Place<'_> {
    /// The general registers that it takes up, lowest bits first.
    pub fn general_registers(self) -> impl Iterator<Item = General> {
        let registers = match self {
            Place::General(only) | Place::Memory(only) | Place::Condition(_, only) => [Some(only), None],
            Place::Pair => [Some(General::AX), Some(General::DX)],
            _ => [None, None],
        };
        registers.into_iter().flatten()
    }
}

pub struct Placed<'a> {
    pub place: Place<'a>,
    pub bits: u32,
    /// Whether the stub hands it back. It does not for an output in memory, whose address is an input.
    pub is_output: bool,
    pub tied_input: Option<usize>,
    /// Where it crosses in the buffer, if it is there or in a vector or x87 register.
    pub offset: Option<u32>,
}

pub struct Plan<'a> {
    pub operands: Vec<Placed<'a>>,
    /// Where the stub puts the number of the exit, if there are labels.
    pub exit: Option<General>,
    /// Holds the buffer's address during the template, if operands are there.
    pub base: Option<General>,
    /// Free to hold the buffer's address after the template.
    pub scratch: General,
    pub buffer_size: u32,
    /// Whether the template may leave values in the x87 registers, or in the MMX registers that overlay them.
    pub uses_x87: bool,
    general: Bank,
}

impl<'a> Plan<'a> {
    /// Follows the first alternative that all the operands can, sparing registers only if none can otherwise.
    pub fn new(requests: &[Request<'a>]) -> Result<Plan<'a>> {
        /// As many as GCC allows.
        const MAX_ALTERNATIVES: usize = 35;
        let count = requests.iter().map(|it| it.constraint.alternatives()).max().unwrap_or(1).min(MAX_ALTERNATIVES);
        let attempts = [Registers::Ample, Registers::Scarce].into_iter().flat_map(|it| repeat(it).zip(0..count));
        let mut plans =
            attempts.map(|(registers, alternative)| Planner::new(requests, alternative, registers)?.finish());
        let first = plans.next().expect("there is an alternative");
        match &first {
            Ok(plan) if plan.is_feasible() => first,
            _ => plans.find(|plan| plan.as_ref().is_ok_and(Plan::is_feasible)).unwrap_or(first),
        }
    }

    /// The symbols that the operands put in the text.
    pub fn mentioned(&self) -> impl Iterator<Item = Symbol> {
        self.operands.iter().filter_map(|operand| match operand.place {
            Place::Immediate(Constant::Address { symbol, .. }) => Some(symbol),
            _ => None,
        })
    }

    pub fn is_feasible(&self) -> bool {
        self.operands.iter().all(|operand| operand.place != Place::NotConstant)
    }

    /// Where the stub's arguments go, after the buffer's address.
    pub fn inputs(&self) -> Vec<General> {
        self.operands.iter().filter(|it| !it.is_output).flat_map(|it| it.place.general_registers()).collect()
    }

    /// Where its results come from.
    pub fn outputs(&self) -> Vec<General> {
        let operands = self.operands.iter().filter(|it| it.is_output).flat_map(|it| it.place.general_registers());
        operands.chain(self.exit).collect()
    }

    /// Where in the buffer the one of [`Plan::outputs`] is that has this index, if it is past the results.
    pub fn word_offset(&self, index: usize) -> u32 {
        self.buffer_size - 8 * (index + 1 - RESULTS.len()) as u32
    }

    /// Whether an operand or a clobber is in this register.
    pub fn uses(&self, register: General) -> bool {
        (self.general.before | self.general.after) & 1 << register.0 != 0
    }
}

/// Sets of the registers of one kind that are taken when the template starts, and when it ends.
#[derive(Clone, Copy, Default)]
struct Bank {
    before: u32,
    after: u32,
}

/// When an operand needs its register.
#[derive(Clone, Copy, PartialEq)]
enum Life {
    Before,
    After,
    Throughout,
}

impl Bank {
    fn reserve(&mut self, number: u8, life: Life) {
        self.before |= u32::from(life != Life::After) << number;
        self.after |= u32::from(life != Life::Before) << number;
    }

    /// An input and an output share a register only if there is no other.
    fn take(&mut self, candidates: &[u8], life: Life) -> Result<u8> {
        let mut needed = Bank::default();
        candidates.iter().for_each(|&number| needed.reserve(number, life));
        let outside = |taken: u32| candidates.iter().copied().find(|number| taken & 1 << number == 0);
        let conflicting = self.before & needed.before | self.after & needed.after;
        let Some(number) = outside(self.before | self.after).or_else(|| outside(conflicting)) else {
            refuse!("inline assembly needs more registers than there are");
        };
        self.reserve(number, life);
        Ok(number)
    }
}

/// In the order of arguments, then the other registers that need not be saved, then those that must.
const ANY_GENERAL: &[u8] = &[7, 6, 2, 1, 8, 9, 0, 10, 11, 3, 12, 13, 14, 15, 5];
const ANY_VECTOR: &[u8] = &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
const ANY_X87: &[u8] = &[0, 1, 2, 3, 4, 5, 6, 7];

#[derive(Clone, Copy, PartialEq)]
enum Registers {
    Ample,
    /// The operands that may be in a register or in memory go in the buffer, where one register reaches them all.
    Scarce,
}

/// What an operand's constraint comes down to.
#[derive(Clone, Copy)]
enum Wish<'a> {
    Exactly(Place<'a>),
    General(&'static [u8]),
    Vector,
    X87,
    Memory,
    Buffer,
    Condition(&'a str),
    Tie(usize),
}

impl Wish<'_> {
    /// The fewer places would do, the sooner it chooses.
    fn urgency(&self) -> usize {
        match self {
            Wish::Exactly(_) => 0,
            Wish::General(candidates) => candidates.len(),
            // Its register must be free throughout, and fewer are.
            Wish::Buffer => ANY_GENERAL.len() - 1,
            Wish::Tie(_) => usize::MAX,
            _ => ANY_GENERAL.len(),
        }
    }
}

struct Planner<'r, 'a> {
    requests: &'r [Request<'a>],
    wishes: Vec<Wish<'a>>,
    tied_inputs: Vec<Option<usize>>,
    registers: Registers,
    base: Option<General>,
    general: Bank,
    vector: Bank,
    x87: Bank,
    uses_x87: bool,
}

impl<'r, 'a> Planner<'r, 'a> {
    fn new(requests: &'r [Request<'a>], alternative: usize, registers: Registers) -> Result<Self> {
        let mut tied_inputs = vec![None; requests.len()];
        let mut ties = vec![None; requests.len()];
        for (input, request) in requests.iter().enumerate().filter(|(_, it)| it.constraint.role == Role::Input) {
            let tie = request
                .constraint
                .codes(alternative)
                .find_map(|it| if let Code::Tie(to) = it { Some(to) } else { None });
            let Some(output) = tie else { continue };
            let is_free_output =
                requests.get(output).is_some_and(|it| it.constraint.is_output()) && tied_inputs[output].is_none();
            if !is_free_output || request.constraint.is_indirect {
                refuse!("operand {input} of this inline assembly cannot be tied to operand {output}");
            }
            (tied_inputs[output], ties[input]) = (Some(input), tie);
        }

        let bank = Bank::default();
        let mut planner = Planner {
            requests,
            wishes: Vec::new(),
            tied_inputs,
            registers,
            base: None,
            general: bank,
            vector: bank,
            x87: bank,
            uses_x87: false,
        };
        let mut labels = 1..;
        for (index, request) in requests.iter().enumerate() {
            let wish = match (request.constraint.role, ties[index]) {
                (Role::Clobber, _) => planner.clobber(&request.constraint).map(|()| Wish::Exactly(Place::Nowhere))?,
                (Role::Label, _) => Wish::Exactly(Place::Label(labels.next().unwrap_or_default())),
                (_, Some(output)) => Wish::Tie(output),
                (_, None) => planner.wish(index, alternative).ok_or_else(|| unsupported(&request.constraint))?,
            };
            planner.wishes.push(wish);
        }
        Ok(planner)
    }

    /// The call itself clobbers memory, the flags and every other kind of register.
    fn clobber(&mut self, constraint: &Constraint) -> Result<()> {
        let name = constraint.clobbered().ok_or_else(|| unsupported(constraint))?.to_ascii_lowercase();
        match (General::named(&name), vector_named(&name)) {
            (Some(General::SP), _) => refuse!("unsupported inline assembly that changes the stack pointer"),
            (Some(register), _) => self.general.reserve(register.0, Life::Throughout),
            (_, Some(number)) => self.vector.reserve(number, Life::Throughout),
            _ => self.uses_x87 |= x87_named(&name).is_some(),
        }
        Ok(())
    }

    /// The request that gives an operand its type: its own, unless that has only an address.
    fn value_of(&self, index: usize) -> &'r Request<'a> {
        &self.requests[self.tied_inputs[index].filter(|_| self.requests[index].constraint.is_indirect).unwrap_or(index)]
    }

    /// An immediate is best, then a register, then memory.
    fn wish(&self, index: usize, alternative: usize) -> Option<Wish<'a>> {
        let (constraint, value) = (&self.requests[index].constraint, self.value_of(index));
        let codes = constraint.codes(alternative);
        let allows = |classes: &str| {
            codes.clone().any(|it| matches!(it, Code::Class(class) if classes.split(' ').any(|it| it == class)))
        };
        let is_value = !value.constraint.is_indirect;
        let can_be_in_memory = !constraint.is_returned() && self.tied_inputs[index].is_none();
        // An operand that must be in memory has to stay at its own address, which others may know.
        let can_be_copied = match is_value {
            true => (1..=64).contains(&value.bits),
            false => constraint.is_output() && value.points_to_word && allows("r q g X"),
        };
        let can_be_in_buffer = can_be_copied && self.tied_inputs[index].is_none() && allows("m o V g X");

        let constant = value.constant.filter(|_| !constraint.is_output());
        let has_register = allows("r q g");
        let immediate =
            constant.and_then(|constant| codes.clone().find_map(|code| immediate(code, constant, has_register)));
        (immediate.map(|constant| Wish::Exactly(Place::Immediate(constant))))
            .or((self.registers == Registers::Scarce && can_be_in_buffer).then_some(Wish::Buffer))
            .or_else(|| codes.clone().filter(|_| is_value).find_map(|code| register_wish(code, value, constraint)))
            .or((can_be_in_memory && allows("m o V g X")).then_some(Wish::Memory))
            .or((!constraint.is_output() && allows("i n s e Z I J K L M N O E F Ws"))
                .then_some(Wish::Exactly(Place::NotConstant)))
    }

    fn finish(mut self) -> Result<Plan<'a>> {
        let mut places = vec![Place::Nowhere; self.requests.len()];
        let mut order: Vec<_> = (0..places.len()).collect();
        order.sort_by_key(|&index| (self.wishes[index].urgency(), self.life(index) == Life::After));
        for index in order {
            places[index] = match self.wishes[index] {
                Wish::Tie(output) => tie(places[output], &self.requests[index])?,
                wish => self.grant(wish, self.life(index))?,
            };
        }

        let mut buffer_size = 0;
        let mut operands = Vec::new();
        for (index, place) in places.into_iter().enumerate() {
            let offset = matches!(place, Place::Buffer(_) | Place::Vector(_) | Place::X87(_)).then_some(buffer_size);
            let bits = self.value_of(index).bits;
            buffer_size += if offset.is_some() { bits.max(128).next_power_of_two() / 8 } else { 0 };
            let is_output = self.requests[index].constraint.is_output() && !matches!(place, Place::Memory(_));
            operands.push(Placed { place, bits, is_output, tied_input: self.tied_inputs[index], offset });
        }
        let has_gap = |set: u32| set & (set + 1) != 0;
        if has_gap(self.x87.before) || has_gap(self.x87.after) {
            refuse!("the x87 operands of inline assembly must be on top of the stack");
        }

        let has_labels = operands.iter().any(|operand| matches!(operand.place, Place::Label(_)));
        let mut spare = Bank::default();
        let outputs = operands.iter().filter(|it| it.is_output).flat_map(|it| it.place.general_registers());
        outputs.for_each(|register| spare.reserve(register.0, Life::After));
        let exit = has_labels.then(|| spare.take(ANY_GENERAL, Life::After)).transpose()?.map(General);
        let scratch = General(spare.take(ANY_GENERAL, Life::After)?);
        self.general.after |= spare.after;
        buffer_size += 8 * (spare.after.count_ones() - 1).saturating_sub(RESULTS.len() as u32);
        let uses_x87 = self.uses_x87 || self.x87.before | self.x87.after != 0;
        Ok(Plan { operands, exit, base: self.base, scratch, buffer_size, uses_x87, general: self.general })
    }

    fn life(&self, index: usize) -> Life {
        let is_tied = self.tied_inputs[index].is_some();
        match (self.requests[index].constraint.role, self.wishes[index]) {
            // The template pushes an x87 output that is not tied, so it has no register at the start.
            (Role::Output { .. }, Wish::X87 | Wish::Exactly(Place::X87(_))) if !is_tied => Life::After,
            (Role::Output { .. }, Wish::Memory) | (_, Wish::Buffer) => Life::Throughout,
            (Role::Output { is_early }, _) if is_early || is_tied => Life::Throughout,
            (Role::Output { .. }, _) => Life::After,
            _ => Life::Before,
        }
    }

    fn grant(&mut self, wish: Wish<'a>, life: Life) -> Result<Place<'a>> {
        let mut general = |candidates| self.general.take(candidates, life).map(General);
        Ok(match wish {
            Wish::General(candidates) => Place::General(general(candidates)?),
            Wish::Memory => Place::Memory(general(ANY_GENERAL)?),
            Wish::Buffer => {
                let base = self.base.map_or_else(|| general(ANY_GENERAL), Ok)?;
                Place::Buffer(*self.base.insert(base))
            }
            Wish::Condition(condition) => Place::Condition(condition, general(ANY_GENERAL)?),
            Wish::Vector => Place::Vector(self.vector.take(ANY_VECTOR, life)?),
            Wish::X87 => {
                let taken = if life == Life::After { self.x87.after } else { self.x87.before };
                let Some(&depth) = ANY_X87.get(taken.trailing_ones() as usize) else {
                    refuse!("inline assembly needs more registers than there are");
                };
                self.grant(Wish::Exactly(Place::X87(depth)), life)?
            }
            Wish::Exactly(place) => {
                match place {
                    Place::Vector(number) => _ = self.vector.take(&[number], life)?,
                    Place::X87(depth) => _ = self.x87.take(&[depth], life)?,
                    _ => place.general_registers().try_for_each(|it| self.general.take(&[it.0], life).map(drop))?,
                }
                place
            }
            Wish::Tie(_) => unreachable!("a tied input takes its output's place"),
        })
    }
}

fn tie<'a>(output: Place<'a>, input: &Request) -> Result<Place<'a>> {
    if matches!(output, Place::Condition(..)) || !fits(output, input) {
        refuse!("unsupported tie in inline assembly: the input does not fit the output's register");
    }
    Ok(output)
}

fn fits(place: Place, value: &Request) -> bool {
    match place {
        Place::General(_) | Place::Condition(..) => (1..=64).contains(&value.bits),
        Place::Pair => (1..=128).contains(&value.bits),
        Place::Vector(_) => (1..=512).contains(&value.bits),
        Place::X87(_) => value.class == Class::Float,
        _ => false,
    }
}

fn register_wish<'a>(code: Code<'a>, value: &Request, constraint: &Constraint) -> Option<Wish<'a>> {
    let exactly = |place| fits(place, value).then_some(Wish::Exactly(place));
    let any = |wish, example| fits(example, value).then_some(wish);
    let general = |candidates| any(Wish::General(candidates), Place::General(General::AX));
    match code {
        Code::Class("r" | "q" | "l" | "p" | "g") => general(ANY_GENERAL),
        Code::Class("X") if value.class == Class::Integer => general(ANY_GENERAL),
        Code::Class("R") => general(&[7, 6, 2, 1, 0, 3, 5]),
        Code::Class("Q") => general(&[2, 1, 0, 3]),
        Code::Class("a") => exactly(Place::General(General::AX)),
        Code::Class("b") => exactly(Place::General(General::BX)),
        Code::Class("c") => exactly(Place::General(General::CX)),
        Code::Class("d") => exactly(Place::General(General::DX)),
        Code::Class("S") => exactly(Place::General(General::SI)),
        Code::Class("D") => exactly(Place::General(General::DI)),
        Code::Class("A") => exactly(Place::General(General::AX)).or(exactly(Place::Pair)),
        Code::Class("x" | "v" | "Yi" | "Yt" | "Y2") => any(Wish::Vector, Place::Vector(0)),
        Code::Class("X") if value.bits != 80 => any(Wish::Vector, Place::Vector(0)),
        Code::Class("Yz") => exactly(Place::Vector(0)),
        Code::Class("f" | "X") => any(Wish::X87, Place::X87(0)),
        Code::Class("t") => exactly(Place::X87(0)),
        Code::Class("u") => exactly(Place::X87(1)),
        Code::Register(name) if let Some(condition) = name.strip_prefix("@cc") => {
            let is_word = condition.bytes().all(|byte| byte.is_ascii_lowercase());
            any(Wish::Condition(condition), Place::General(General::AX)).filter(|_| is_word && constraint.is_output())
        }
        Code::Register(name) => {
            let general = General::named(name).filter(|&it| it != General::SP && it.high_byte() != Some(name));
            exactly(
                general
                    .map(Place::General)
                    .or(vector_named(name).map(Place::Vector))
                    .or(x87_named(name).map(Place::X87))?,
            )
        }
        _ => None,
    }
}

/// The constant as an immediate of this class. One that few instructions take goes in a register if it may.
fn immediate<'a>(code: Code, constant: Constant<'a>, has_register: bool) -> Option<Constant<'a>> {
    let Code::Class(class) = code else { return None };
    let Constant::Number { value, width } = constant else {
        return Some(constant).filter(|_| !has_register && matches!(class, "i" | "s" | "X" | "Ws"));
    };
    let unsigned = value & (u64::MAX >> (64 - width)) as i64;
    let within = |range: std::ops::RangeInclusive<i64>, value| range.contains(&value).then_some(value);
    let value = match class {
        "i" | "n" | "X" | "E" | "F" if !has_register => Some(value),
        "i" | "n" | "g" | "e" => within(i32::MIN.into()..=i32::MAX.into(), value),
        "K" => within(-128..=127, value),
        "Z" => within(0..=u32::MAX.into(), unsigned),
        "I" => within(0..=31, unsigned),
        "J" => within(0..=63, unsigned),
        "L" => Some(unsigned).filter(|mask| matches!(mask, 0xff | 0xffff | 0xffff_ffff)),
        "M" => within(0..=3, unsigned),
        "N" => within(0..=255, unsigned),
        "O" => within(0..=127, unsigned),
        _ => None,
    };
    Some(Constant::Number { value: value?, width })
}

fn unsupported(constraint: &Constraint) -> Fault {
    let text = excerpt(constraint.text.as_bytes());
    Fault::new(format_args!("unsupported constraint `{text}` for this operand of inline assembly"))
}
