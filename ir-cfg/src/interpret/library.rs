//! The functions of the C library that are built in.

use super::{Memory, Stop, World, libm, printf};

/// Runs a built-in function. One without a result gives zero.
pub(super) fn call(name: &str, args: &[u128], world: &mut World) -> Result<u64, Stop> {
    let World { memory, output } = world;
    let args: Vec<u64> = args.iter().map(|&arg| arg as u64).collect();
    let string = |address| memory.read_string(address, u64::MAX);
    Ok(match (name, &args[..]) {
        ("abort", []) => return Err(Stop::Trap),
        ("exit" | "_exit", &[status]) => return Err(Stop::Exit(status as i32)),

        ("malloc", &[size]) | ("realloc", &[0, size]) => memory.allocate_on_heap(size)?,
        ("calloc", &[count, size]) => {
            let address = memory.allocate_on_heap(count.saturating_mul(size))?;
            memory.fill(address, 0.into(), count * size).map(|()| address)?
        }
        ("realloc", &[old, size]) => {
            let (kept, new) = (memory.heap_size(old)?.min(size), memory.allocate_on_heap(size)?);
            memory.copy(new, old, kept)?;
            memory.free(old).map(|()| new)?
        }
        ("free", [0]) => 0,
        ("free", &[address]) => memory.free(address).map(|()| 0)?,

        ("memcpy", &[to, from, length]) => memory.copy_apart(to, from, length).map(|()| to)?,
        ("memmove", &[to, from, length]) => memory.copy(to, from, length).map(|()| to)?,
        ("memset", &[to, byte, length]) => memory.fill(to, u128::from(byte).into(), length).map(|()| to)?,
        ("memcmp" | "bcmp", &[a, b, length]) => memory.read(a, length)?.cmp(memory.read(b, length)?) as u64,
        ("memchr", &[start, byte, length]) => find(memory, start, length, byte)?,
        ("strlen", &[start]) => string(start)?.len() as u64,
        ("strcmp", &[a, b]) => string(a)?.cmp(string(b)?) as u64,
        ("strncmp", &[a, b, limit]) => memory.read_string(a, limit)?.cmp(memory.read_string(b, limit)?) as u64,
        ("strchr", &[start, byte]) => find(memory, start, string(start)?.len() as u64 + 1, byte)?,
        ("strcpy" | "strcat", &[to, from]) => {
            let end = if name == "strcat" { to + string(to)?.len() as u64 } else { to };
            memory.copy_apart(end, from, string(from)?.len() as u64 + 1).map(|()| to)?
        }
        ("atoi" | "atol", &[start]) | ("strtol", &[start, 0, 10]) => decimal(string(start)?) as u64,

        ("putchar", &[byte]) => {
            output.push(byte as u8);
            byte & 0xff
        }
        ("puts", &[start]) => {
            output.extend(string(start)?.iter().chain(b"\n"));
            0
        }
        ("printf", &[format, ref args @ ..]) => {
            let text = printf::format(string(format)?, args, memory)?;
            output.extend(&text);
            text.len() as u64
        }
        _ => libm::call(name, &args)
            .ok_or_else(|| Stop::Unsupported(format!("the host has no `{name}` with {} arguments", args.len())))?,
    })
}

/// The address of a byte among the `length` at `start`, or null. As in C, those after it are not read.
fn find(memory: &Memory, start: u64, length: u64, wanted: u64) -> Result<u64, Stop> {
    for address in (0..length).map(|index| start.wrapping_add(index)) {
        if memory.read(address, 1)? == [wanted as u8] {
            return Ok(address);
        }
    }
    Ok(0)
}

/// The number at the start of `text`, or the nearest that fits.
fn decimal(text: &[u8]) -> i64 {
    let (sign, digits) = match text.trim_ascii_start() {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let digits = digits.iter().take_while(|digit| digit.is_ascii_digit());
    digits.fold(0, |sum, digit| sum.saturating_mul(10).saturating_add(sign * i64::from(digit - b'0')))
}
