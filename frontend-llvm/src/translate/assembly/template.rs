//! Templates: LLVM's `$0` and `${1:k}` become operands in the template's syntax.

use super::placement::{Constant, Place, Placed, Plan};
use super::registers::{General, vector_name};
use crate::error::{Result, excerpt, refuse};

#[derive(Clone, Copy)]
pub struct Template<'a> {
    pub text: &'a str,
    pub dialect: Dialect,
    /// Tells the statement from the others of its module.
    pub id: u64,
}

impl<'a> Template<'a> {
    pub fn new(text: &'a str, is_intel: bool, id: u64) -> Template<'a> {
        Template { text, dialect: if is_intel { Dialect::Intel } else { Dialect::Att }, id }
    }
}

/// In the order of the alternatives in `$(first$|second$)`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Att,
    Intel,
}

/// Whether it has only comments, and requests to align the code, which change nothing but its speed.
pub fn is_empty(template: &[u8]) -> bool {
    template.split(|&byte| byte == b'\n').all(|line| match line.trim_ascii() {
        [] | [b'#', ..] => true,
        line => [".p2align", ".balign", ".align"].iter().any(|directive| {
            let amount = line.strip_prefix(directive.as_bytes());
            amount.is_some_and(|amount| amount.trim_ascii().iter().all(u8::is_ascii_digit))
        }),
    })
}

/// Refuses what would act on the stub's frame, having been written for that of the function around it.
pub fn check(template: Template, plan: &Plan) -> Result<()> {
    let code = template.text.lines().flat_map(|line| line.split('#').next().unwrap_or_default().split(';'));
    let statements: Vec<_> = code.map(|statement| statement.rsplit(": ").next().unwrap_or_default().trim()).collect();
    let has = |mnemonic: &str, operand: &str| {
        statements.iter().any(|statement| {
            let first = statement.split_whitespace().next().unwrap_or_default();
            first.strip_suffix('q').unwrap_or(first) == mnemonic && statement.contains(operand)
        })
    };
    let words = || statements.iter().flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric() && !"%_".contains(c)));
    let frame = if template.dialect == Dialect::Att { ["%rbp", "%ebp"] } else { ["rbp", "ebp"] };
    let names_frame = words().any(|word| frame.contains(&word));
    let restores_frame = statements.iter().any(|statement| match template.dialect {
        Dialect::Att => statement.ends_with("%rbp"),
        Dialect::Intel => statement.split([' ', '\t', ',']).filter(|it| !it.is_empty()).nth(1) == Some("rbp"),
    });
    if has("ret", "")
        && !has("call", "")
        && !statements.iter().any(|it| it.starts_with("push") || it.contains("section"))
    {
        refuse!("unsupported inline assembly that returns from its function");
    } else if names_frame && !restores_frame && !plan.uses(General::BP) {
        refuse!("unsupported inline assembly that uses its function's frame pointer");
    }
    Ok(())
}

/// The label that leads to an exit of the statement with this id.
pub fn exit_label(id: u64, exit: usize) -> String {
    format!(".Lexit.{id}.{exit}")
}

pub fn expand(Template { text: mut rest, dialect, id }: Template, plan: &Plan) -> Result<String> {
    let mut text = String::new();
    // Which of the alternatives in `$(first$|second$)` this is, if it is in one.
    let mut alternative = None;
    let is_wanted = |alternative: Option<usize>| alternative.is_none_or(|it| it == dialect as usize);
    while let Some((plain, after)) = rest.split_once('$') {
        let length = match after.as_bytes().first() {
            Some(b'{') => after.find('}').map_or(0, |end| end + 1),
            Some(b'$' | b'(' | b'|' | b')') => 1,
            _ => after.bytes().take_while(u8::is_ascii_digit).count(),
        };
        let escape = after[..length].trim_matches(['{', '}']);
        rest = &after[length..];
        let is_kept = is_wanted(alternative);
        if is_kept {
            text += plain;
        }
        match escape.split_once(':').unwrap_or((escape, "")) {
            ("(", "") => alternative = Some(0),
            ("|", "") => alternative = Some(alternative.map_or(1, |it| it + 1)),
            (")", "") => alternative = None,
            _ if !is_kept => {}
            ("$", "") => text.extend((dialect == Dialect::Att).then_some('$')),
            ("", "uid") => text += &id.to_string(),
            ("", "comment") => text.push('#'),
            ("", "private") => text += ".L",
            (number, modifier) => {
                let operand = number.parse().ok().and_then(|number: usize| plan.operands.get(number));
                let spelled = operand.and_then(|operand| match dialect {
                    Dialect::Att => spell(operand, modifier, id, text.ends_with(['+', '-'])),
                    Dialect::Intel => spell_for_intel(operand, modifier, id),
                });
                let Some(operand) = spelled else {
                    refuse!("unsupported operand `${{{}}}` in inline assembly", excerpt(escape.as_bytes()));
                };
                text += &operand;
            }
        }
    }
    if is_wanted(alternative) {
        text += rest;
    }
    Ok(if dialect == Dialect::Att { text } else { format!(".intel_syntax noprefix; {text}\n\t.att_syntax") })
}

/// As in LLVM, memory has no size: the template gives one where its other operands do not.
fn spell_for_intel(operand: &Placed, modifier: &str, id: u64) -> Option<String> {
    Some(match (operand.place, modifier) {
        (Place::General(register), "a") | (Place::Memory(register), "" | "b" | "h" | "w" | "k" | "q" | "P") => {
            format!("[{}]", register.name(64))
        }
        (Place::Memory(base), "H") => format!("[{} + 8]", base.name(64)),
        (Place::Buffer(base), "" | "b" | "h" | "w" | "k" | "q" | "P") => {
            format!("[{} + {}]", base.name(64), operand.offset?)
        }
        (Place::Immediate(constant @ Constant::Address { .. }), "a") => format!("[rip + {}]", bare(constant)?),
        (Place::Immediate(constant @ Constant::Address { .. }), "" | "b" | "h" | "w" | "k" | "q") => {
            format!("offset {}", bare(constant)?)
        }
        _ => spell(operand, modifier, id, false)?.trim_start_matches(['*', '%', '$']).to_owned(),
    })
}

/// `continues_sum` is for templates such as `8+$0`, which need an address to have a displacement.
fn spell(operand: &Placed, modifier: &str, id: u64, continues_sum: bool) -> Option<String> {
    let size = |modifiers: &str, sizes: &[u32]| match modifier {
        "" => Some(operand.bits),
        _ => modifiers.split(' ').position(|it| it == modifier).map(|index| sizes[index]),
    };
    Some(match (operand.place, modifier) {
        (Place::General(register), "h") => format!("%{}", register.high_byte()?),
        (Place::General(register), "a") => format!("({register})"),
        (Place::General(register), "A") => format!("*{register}"),
        (Place::General(register), "V") => register.name(64),
        (Place::General(register), _) => format!("%{}", register.name(size("b w k q", &[8, 16, 32, 64])?)),
        (Place::Pair, "") => General::AX.to_string(),
        (Place::Memory(base), "H") => format!("8({base})"),
        (Place::Memory(base), "" | "b" | "h" | "w" | "k" | "q" | "P") => {
            format!("{}({base})", if continues_sum { "0" } else { "" })
        }
        (Place::Buffer(base), "" | "b" | "h" | "w" | "k" | "q" | "P") => format!("{}({base})", operand.offset?),
        (Place::Vector(number), _) => format!("%{}", vector_name(number, size("x t g", &[128, 256, 512])?)),
        (Place::X87(0), "") => "%st".to_owned(),
        (Place::X87(depth), "") => format!("%st({depth})"),
        (Place::Immediate(Constant::Number { value, .. }), "n") => value.wrapping_neg().to_string(),
        (Place::Immediate(constant @ Constant::Address { .. }), "a") => format!("{}(%rip)", bare(constant)?),
        (Place::Immediate(constant), "a" | "c" | "p" | "P") => bare(constant)?,
        (Place::Immediate(constant), "" | "b" | "h" | "w" | "k" | "q") => format!("${}", bare(constant)?),
        (Place::Label(exit), "" | "l") => exit_label(id, exit),
        _ => return None,
    })
}

fn bare(constant: Constant) -> Option<String> {
    match constant {
        Constant::Number { value, .. } => Some(value.to_string()),
        Constant::Address { name, .. } if name.contains(|c: char| c.is_control() || c == '"' || c == '\\') => None,
        Constant::Address { name, offset, .. } => {
            let is_plain = !name.starts_with(|c: char| c.is_ascii_digit())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
            let name = if is_plain { name.to_owned() } else { format!("\"{name}\"") };
            Some(if offset == 0 { name } else { format!("{name}{offset:+}") })
        }
    }
}
