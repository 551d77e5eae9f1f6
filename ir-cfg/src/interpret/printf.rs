//! C's `printf`, for `%d %i %u %o %x %X %c %s %p %f` with flags, widths, precisions and sizes.

use super::{Memory, Stop};
use crate::Type;

const MAX_WIDTH: usize = u16::MAX as usize;

pub(super) fn format(mut rest: &[u8], args: &[u64], memory: &Memory) -> Result<Vec<u8>, Stop> {
    let mut args = args.iter().copied();
    let mut next_arg = || args.next().ok_or_else(|| Stop::undefined("`printf` has too few arguments"));
    let mut text = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        if byte != b'%' || take(&mut rest, b"%", 1) == b"%" {
            text.push(byte);
        } else {
            let spec = Spec::parse(&mut rest, &mut next_arg)?;
            spec.write(next_arg()?, memory, &mut text)?;
        }
    }
    Ok(text)
}

/// What follows one `%`.
struct Spec {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    ty: Type,
    conversion: u8,
}

impl Spec {
    fn parse(rest: &mut &[u8], next_arg: &mut impl FnMut() -> Result<u64, Stop>) -> Result<Spec, Stop> {
        let mut number = |rest: &mut &[u8]| match take(rest, b"*", 1) {
            [] => Ok(take(rest, b"0123456789", 9).iter().fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'))),
            _ => next_arg().map(|bits| bits as i32),
        };
        let mut flags = take(rest, b"-+ 0#", usize::MAX).to_vec();
        let width = number(rest)?;
        flags.extend((width < 0).then_some(b'-'));
        let precision = if take(rest, b".", 1).is_empty() { None } else { usize::try_from(number(rest)?).ok() };
        let ty = match take(rest, b"hlzjt", 2) {
            b"" => Type::I32,
            b"h" => Type::I16,
            b"hh" => Type::I8,
            _ => Type::I64,
        };
        let width = width.unsigned_abs() as usize;
        if width.max(precision.unwrap_or(0)) > MAX_WIDTH {
            return Err(Stop::Unsupported(format!("a field of `printf` that is wider than {MAX_WIDTH}")));
        }
        let conversion = *rest.split_off_first().ok_or_else(|| Stop::undefined("a format ends inside a `%`"))?;
        Ok(Spec { flags, width, precision, ty, conversion })
    }

    fn write(&self, arg: u64, memory: &Memory, text: &mut Vec<u8>) -> Result<(), Stop> {
        let has = |flag: u8| self.flags.contains(&flag);
        let sign = |negative| {
            [(negative, "-"), (has(b'+'), "+"), (has(b' '), " ")].iter().find(|it| it.0).map_or("", |it| it.1)
        };
        let (unsigned, signed, float) =
            (u128::from(arg) & self.ty.mask(), self.ty.signed(arg.into()), f64::from_bits(arg));
        let least = self.precision.unwrap_or(1);
        let is_integer = b"diuoxX".contains(&self.conversion);
        let alternate = |prefix| if has(b'#') && unsigned != 0 { prefix } else { "" };
        let (prefix, body): (&str, Vec<u8>) = match self.conversion {
            b'd' | b'i' => (sign(signed < 0), format!("{:0least$}", signed.unsigned_abs()).into()),
            b'u' => ("", format!("{unsigned:0least$}").into()),
            b'o' => (alternate("0"), format!("{unsigned:0least$o}").into()),
            b'x' => (alternate("0x"), format!("{unsigned:0least$x}").into()),
            b'X' => (alternate("0X"), format!("{unsigned:0least$X}").into()),
            b'p' => ("0x", format!("{arg:x}").into()),
            b'c' => ("", vec![arg as u8]),
            b's' => ("", memory.read_string(arg, self.precision.map_or(u64::MAX, |limit| limit as u64))?.into()),
            b'f' => {
                let digits = format!("{:.*}", self.precision.unwrap_or(6), float.abs());
                (sign(float.is_sign_negative()), digits.to_lowercase().into())
            }
            other => return Err(Stop::Unsupported(format!("`%{}` in `printf`", other.escape_ascii()))),
        };
        let body = if is_integer && least == 0 && unsigned == 0 { &[][..] } else { &body };

        let padding = self.width.saturating_sub(prefix.len() + body.len());
        let takes_zeros =
            if is_integer { self.precision.is_none() } else { self.conversion == b'f' && float.is_finite() };
        text.extend(if has(b'-') {
            [prefix.as_bytes(), body, &vec![b' '; padding]].concat()
        } else if has(b'0') && takes_zeros {
            [prefix.as_bytes(), &vec![b'0'; padding], body].concat()
        } else {
            [&vec![b' '; padding], prefix.as_bytes(), body].concat()
        });
        Ok(())
    }
}

/// Takes up to `limit` leading bytes that are among `wanted`.
fn take<'t>(rest: &mut &'t [u8], wanted: &[u8], limit: usize) -> &'t [u8] {
    let length = rest.iter().take(limit).take_while(|byte| wanted.contains(byte)).count();
    rest.split_off(..length).unwrap_or_default()
}
