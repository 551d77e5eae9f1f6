//! The text of a stub: the template, between code that takes its operands from a C call and hands them back.

use super::placement::{Place, Placed, Plan};
use super::registers::{General, vector_name};
use super::template::{self, Template};
use crate::error::Result;

const ARGUMENTS: [General; 6] = [General::DI, General::SI, General::DX, General::CX, General(8), General(9)];
pub const RESULTS: [General; 2] = [General::AX, General::DX];

/// Appends an instruction or a directive.
macro_rules! put {
    ($writer:expr, $($format:tt)*) => {
        $writer.text += &format!("\t{}\n", format_args!($($format)*))
    };
}

pub fn write(template: Template, plan: &Plan) -> Result<String> {
    if !plan.is_feasible() {
        // The assembler sees this only if the statement survives the optimiser.
        return Ok(
            "\t.error \"unsupported operand of inline assembly: it is not a constant of the kind asked for\"".into()
        );
    }
    template::check(template, plan)?;
    let saved: Vec<_> = General::PRESERVED.into_iter().filter(|&register| plan.uses(register)).collect();
    // The template may make calls, so the stack is aligned. The top word keeps the buffer's address.
    let reserved = if saved.len() % 2 == 0 { 8 } else { 16 };
    let mut writer = Writer { text: String::new(), plan };

    for register in &saved {
        put!(writer, "push {register}; .cfi_adjust_cfa_offset 8; .cfi_rel_offset {register}, 0");
    }
    put!(writer, "sub ${reserved}, %rsp; .cfi_adjust_cfa_offset {reserved}");
    writer.take_inputs(reserved + 8 * saved.len() + 8);
    put!(writer, "{}", template::expand(template, plan)?);
    writer.join_exits(template.id);
    writer.give_outputs();
    put!(writer, "add ${reserved}, %rsp; .cfi_adjust_cfa_offset -{reserved}");
    for register in saved.iter().rev() {
        put!(writer, "pop {register}; .cfi_adjust_cfa_offset -8; .cfi_restore {register}");
    }
    Ok(writer.text + "\tret")
}

struct Writer<'p> {
    text: String,
    plan: &'p Plan<'p>,
}

impl Writer<'_> {
    /// The arguments that did not fit in registers start `on_stack` bytes above the stack pointer.
    fn take_inputs(&mut self, on_stack: usize) {
        let has_buffer = self.plan.buffer_size > 0;
        if has_buffer {
            put!(self, "mov %rdi, (%rsp)");
        }
        for (operand, offset) in self.buffered(false).into_iter().rev() {
            match operand.place {
                Place::Vector(number) => {
                    put!(
                        self,
                        "{} {offset}(%rdi), %{}",
                        vector_move(operand, number),
                        vector_name(number, operand.bits)
                    );
                }
                _ => put!(self, "fld{} {offset}(%rdi)", x87_suffix(operand)),
            }
        }
        let (inputs, arguments) = (self.plan.inputs(), &ARGUMENTS[usize::from(has_buffer)..]);
        self.move_all(arguments.iter().copied().zip(inputs.iter().copied()).collect());
        for (index, register) in inputs.iter().skip(arguments.len()).enumerate() {
            put!(self, "mov {}(%rsp), {register}", on_stack + 8 * index);
        }
        if let Some(base) = self.plan.base {
            put!(self, "mov (%rsp), {base}");
        }
    }

    /// Every way out of the template notes its number. `mov` leaves the flags as they are.
    fn join_exits(&mut self, id: u64) {
        let Some(register) = self.plan.exit else { return };
        let labels = self.plan.operands.iter().filter(|operand| matches!(operand.place, Place::Label(_))).count();
        let join = template::exit_label(id, 0);
        put!(self, "mov $0, {register}");
        for exit in 1..=labels {
            put!(self, "jmp {join}\n{}:\n\tmov ${exit}, {register}", template::exit_label(id, exit));
        }
        self.text += &format!("{join}:\n");
    }

    fn give_outputs(&mut self) {
        let Plan { scratch, .. } = self.plan;
        for operand in &self.plan.operands {
            if let Place::Condition(condition, register) = operand.place {
                put!(self, "set{condition} %{0}; movzbl %{0}, %{1}", register.name(8), register.name(32));
            }
        }
        if self.plan.buffer_size > 0 {
            put!(self, "mov (%rsp), {scratch}");
        }
        for (operand, offset) in self.buffered(true) {
            match operand.place {
                Place::Vector(number) => {
                    let register = vector_name(number, operand.bits);
                    put!(self, "{} %{register}, {offset}({scratch})", vector_move(operand, number));
                }
                _ => put!(self, "fstp{} {offset}({scratch})", x87_suffix(operand)),
            }
        }
        if self.plan.operands.iter().any(|operand| matches!(operand.place, Place::Vector(_)) && operand.bits > 128) {
            // The caller's SSE code is slow while upper halves are in use.
            put!(self, "vzeroupper");
        }
        if self.plan.uses_x87 {
            // This empties the x87 stack, however many inputs the template has left there.
            put!(self, "emms");
        }
        let outputs = self.plan.outputs();
        for (index, register) in outputs.iter().enumerate().skip(RESULTS.len()) {
            put!(self, "mov {register}, {}({scratch})", self.plan.word_offset(index));
        }
        self.move_all(outputs.into_iter().zip(RESULTS).collect());
    }

    /// The inputs or outputs in registers that cross in the buffer, with their offsets. Those of the x87 come from the
    /// top down.
    fn buffered<'a>(&self, outputs: bool) -> Vec<(&'a Placed<'a>, u32)>
    where
        Self: 'a,
    {
        let operands =
            self.plan.operands.iter().filter(|it| it.is_output == outputs && !matches!(it.place, Place::Buffer(_)));
        let mut buffered: Vec<_> = operands.filter_map(|operand| Some((operand, operand.offset?))).collect();
        buffered.sort_by_key(|(operand, _)| if let Place::X87(depth) = operand.place { depth } else { 0 });
        buffered
    }

    /// Makes moves as if all at once. No two have the same source, or the same destination.
    fn move_all(&mut self, mut moves: Vec<(General, General)>) {
        while let Some((from, to)) = moves.pop() {
            match moves.iter_mut().find(|(source, _)| *source == to) {
                _ if from == to => {}
                Some((source, _)) => {
                    *source = from;
                    put!(self, "xchg {from}, {to}");
                }
                None => put!(self, "mov {from}, {to}"),
            }
        }
    }
}

/// A move of just the operand's bytes, so that the processor can forward them from the caller's store.
fn vector_move(operand: &Placed, number: u8) -> String {
    let mnemonic = match operand.bits {
        ..=32 => "movss",
        33..=64 => "movsd",
        _ => "movups",
    };
    format!("{}{mnemonic}", if operand.bits > 128 || number > 15 { "v" } else { "" })
}

fn x87_suffix(operand: &Placed) -> char {
    match operand.bits {
        32 => 's',
        64 => 'l',
        _ => 't',
    }
}
