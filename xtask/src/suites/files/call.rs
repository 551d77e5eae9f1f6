//! A `run:` line, such as `@divide(7, -2) == -3, 1`.

use anyhow::{Context, Result, bail, ensure};
use rivus_ir_cfg::{AbiParam, Module, Signature, Type};

/// A call, and what it must return. Values are bit patterns, zero-extended.
pub struct Call<'a> {
    pub line: &'a str,
    pub function: &'a str,
    pub signature: &'a Signature,
    pub arguments: Vec<u128>,
    expected: Vec<u128>,
}

impl<'a> Call<'a> {
    /// The function's signature in `module` gives the literals their types.
    pub fn parse(line: &'a str, module: &'a Module) -> Result<Self> {
        let split = || {
            let (function, rest) = line.strip_prefix('@')?.split_once('(')?;
            let (arguments, rest) = rest.split_once(')')?;
            Some((function, arguments, rest.trim().strip_prefix("==")?))
        };
        let (function, arguments, expected) = split().context("expected `@function(arguments) == results`")?;
        let is_plain = function.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
        ensure!(is_plain, "the name of a called function may hold only letters, digits, `_` and `.`");
        let definition = module.symbols.find(function).and_then(|symbol| module.functions[symbol].as_ref());
        let signature = &*definition.with_context(|| format!("the test does not define @{function}"))?.signature;
        let (arguments, expected) = (values(arguments, &signature.params)?, values(expected, &signature.results)?);
        Ok(Call { line, function, signature, arguments, expected })
    }

    /// Fails unless `results` are the expected ones, bit for bit. Any NaN stands for any other.
    pub fn check(&self, results: &[u128]) -> Result<()> {
        let types = || self.signature.results.iter().map(|result| result.ty);
        let show_all = |values: &[u128]| types().zip(values).map(|(ty, &bits)| show(ty, bits)).collect::<Vec<_>>();
        let actual = show_all(results);
        ensure!(actual == show_all(&self.expected), "expected {}, got {}", self.line, actual.join(", "));
        Ok(())
    }
}

fn values(list: &str, params: &[AbiParam]) -> Result<Vec<u128>> {
    let literals: Vec<_> = list.split(',').map(str::trim).filter(|literal| !literal.is_empty()).collect();
    ensure!(literals.len() == params.len(), "expected {} values in `{list}`", params.len());
    let value = |(literal, param): (&&str, &AbiParam)| {
        bits(literal, param.ty).with_context(|| format!("`{literal}` is no {}", param.ty.name()))
    };
    literals.iter().zip(params).map(value).collect()
}

fn bits(literal: &str, ty: Type) -> Result<u128> {
    let bits = match (ty, literal.strip_prefix("0x")) {
        (_, Some(digits)) => u128::from_str_radix(digits, 16)?,
        (Type::F32, _) => literal.parse::<f32>()?.to_bits().into(),
        (Type::F64, _) => literal.parse::<f64>()?.to_bits().into(),
        (Type::Bool, _) if literal.starts_with(['t', 'f']) => literal.parse::<bool>()?.into(),
        _ if ty.is_float() || ty.is_vector() => bail!("write its bits in hexadecimal"),
        _ if literal.starts_with('-') => {
            let value: i128 = literal.parse()?;
            let bits = value as u128 & ty.mask();
            ensure!(ty.signed(bits) == value, "it is too small");
            bits
        }
        _ => literal.parse()?,
    };
    ensure!(bits <= ty.mask(), "it is too large");
    Ok(bits)
}

/// Different values get different text, except that all NaNs get the same.
fn show(ty: Type, bits: u128) -> String {
    match ty {
        Type::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Type::F64 => format!("{:?}", f64::from_bits(bits as u64)),
        Type::Bool => (bits & 1 == 1).to_string(),
        _ if ty.is_int() => ty.signed(bits & ty.mask()).to_string(),
        _ => format!("{:#x}", bits & ty.mask()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_must_fit_its_type() {
        let parsed = ["-128", "255", "0x7f", "-129", "256", "1.5"].map(|literal| bits(literal, Type::I8).ok());
        assert_eq!(parsed, [Some(0x80), Some(0xff), Some(0x7f), None, None, None]);
    }

    #[test]
    fn results_compare_by_bits_except_for_nan() {
        let text = "rivus cfg 1\nfunc @f(f32) -> f32 {\nb0(v0: f32):\n    return v0\n}\n";
        let module = rivus_ir_cfg::text::parse_module(text).unwrap();
        let accepts = |line, bits| Call::parse(line, &module).unwrap().check(&[bits]).is_ok();
        assert!(accepts("@f(0) == -0.0", 0x8000_0000) && !accepts("@f(0) == 0.0", 0x8000_0000));
        assert!(accepts("@f(0) == nan", 0xffc0_0001) && !accepts("@f(0) == nan", 0x7f80_0000));
    }
}
