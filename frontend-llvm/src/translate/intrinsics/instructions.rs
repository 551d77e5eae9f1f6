//! Intrinsics that stand for an instruction which the CFG has no operation for. Each becomes inline assembly.

use crate::error::Result;
use crate::records::{Operand, Traits, TypeId, Val};
use crate::translate::Translator;
use rivus_ir_cfg::Values;

/// A template, and its constraints.
pub type Form = (String, &'static str);

/// Looks up a whole name without `llvm.`.
pub fn look_up(name: &str) -> Option<Form> {
    let words: Vec<_> = match name {
        "readcyclecounter" => vec!["rdtsc"],
        "thread.pointer" | "thread.pointer.p0" => return Some(("mov %fs:0, $0".into(), "=r")),
        "debugtrap" => return Some(("int3".into(), "")),
        _ => name.strip_prefix("x86.")?.split('.').collect(),
    };
    vector_form(&words).or_else(|| scalar_form(&words))
}

fn vector_form(words: &[&str]) -> Option<Form> {
    let (words, width) = match words {
        [stem @ .., width @ ("128" | "256" | "512")] => (stem, *width),
        _ => (words, "128"),
    };
    let is_wide = width != "128";
    let vex = |op: &str| (format!("v{op} $2, $1, $0"), "=x,x,x");
    let vex_immediate = |op: &str| (format!("v{op} $3, $2, $1, $0"), "=x,x,x,i");
    let binary = |op: &str| (format!("{op} $2, $0"), "=x,0,x");
    let immediate = |op: &str| (format!("{op} $3, $2, $0"), "=x,0,x,i");
    let integer_mark = |lane: &str| if lane.len() == 1 { "p" } else { "" };
    Some(match *words {
        ["aesni", op @ ("aesenc" | "aesenclast" | "aesdec" | "aesdeclast")]
        | [op @ ("sha1msg1" | "sha1msg2" | "sha1nexte" | "sha256msg1" | "sha256msg2")] => binary(op),
        [op @ ("pclmulqdq" | "sha1rnds4")] | ["sse41", op @ ("dpps" | "dppd" | "mpsadbw")] => immediate(op),
        ["vgf2p8mulb"] => binary("gf2p8mulb"),
        [op @ ("vgf2p8affineqb" | "vgf2p8affineinvqb")] => immediate(&op[1..]),
        ["aesni", op @ "aesimc"] | ["sse41", op @ "phminposuw"] => (format!("{op} $1, $0"), "=x,x"),
        ["aesni", op @ "aeskeygenassist"] | [op @ "vcvtps2ph"] => (format!("{op} $2, $1, $0"), "=x,x,i"),
        ["sha256rnds2"] => ("sha256rnds2 $3, $2, $0".into(), "=x,0,x,{xmm0}"),
        ["sse2", "maskmov", "dqu"] => ("maskmovdqu $1, $0".into(), "x,x,{di}"),
        ["sse42", op] => string_comparison(op.strip_suffix("128")?)?,
        ["avx", "dp", "ps"] => vex_immediate("dpps"),
        ["avx2", op @ "mpsadbw"] => vex_immediate(op),
        ["avx", "vpermilvar", lane @ ("ps" | "pd")] => vex(&format!("permil{lane}")),
        ["avx2", op @ ("psllv" | "psrlv" | "psrav"), lane @ ("d" | "q")] => vex(&format!("{op}{lane}")),
        ["avx2", op @ ("permd" | "permps")] => (format!("v{op} $1, $2, $0"), "=x,x,x"),
        ["fma", "vfmaddsub", lane @ ("ps" | "pd")] => fused("vfmaddsub", lane),
        ["avx", test @ ("vtestz" | "vtestc" | "vtestnzc"), lane @ ("ps" | "pd")] => {
            let condition = if test == "vtestnzc" { "a" } else { &test[5..] };
            (format!("vtest{lane} $2, $1; set{condition} %al; movzbl %al, %eax"), "={ax},x,x")
        }
        ["avx" | "avx2", "maskload", lane @ ("ps" | "pd" | "d" | "q")] => {
            (format!("v{}maskmov{lane} ($1), $2, $0", integer_mark(lane)), "=x,r,x")
        }
        ["avx" | "avx2", "maskstore", lane @ ("ps" | "pd" | "d" | "q")] => {
            (format!("v{}maskmov{lane} $2, $1, ($0)", integer_mark(lane)), "r,x,x")
        }
        ["avx2", "gather", index @ ("d" | "q"), lane @ ("ps" | "pd" | "d" | "q")] => {
            // It clears its mask, which is as wide as its result.
            let mask = if is_wide && (index == "d" || matches!(lane, "pd" | "q")) { "%ymm15" } else { "%xmm15" };
            let op = format!("v{}gather{index}{lane}", integer_mark(lane));
            (format!("vmovdqa $4, {mask}; {op} {mask}, ($2,$3,${{5:c}}), $0"), "=x,0,r,x,x,i,~{xmm15}")
        }
        ["avx512", ref rest @ ..] => return later_form(rest, width == "512"),
        _ => return None,
    })
}

/// The instructions of AVX-512 that need no mask register. Some are only taken at the full width, since their
/// narrower intrinsics also stand for another encoding, which other processors have instead.
fn later_form(words: &[&str], is_full: bool) -> Option<Form> {
    let suffixes = [("qi", "b"), ("hi", "w"), ("si", "d"), ("di", "q"), ("sf", "ps"), ("df", "pd")];
    let letter = |lane| suffixes.into_iter().find(|it| it.0 == lane).map_or(lane, |it| it.1);
    let accumulating = |op: &str| (format!("{op} $3, $2, $0"), "=x,0,x,x");
    Some(match *words {
        ["pternlog", lane @ ("d" | "q")] => (format!("vpternlog{lane} $4, $3, $2, $0"), "=x,0,x,x,i"),
        [op @ ("vpdpbusd" | "vpdpbusds" | "vpdpwssd" | "vpdpwssds")] if is_full => accumulating(op),
        [op @ ("vpmadd52l" | "vpmadd52h"), "uq"] if is_full => accumulating(&format!("{op}uq")),
        [op @ ("psllv" | "psrlv" | "psrav"), lane @ ("w" | "d" | "q")] => (format!("v{op}{lane} $2, $1, $0"), "=x,x,x"),
        ["pmultishift", "qb"] => ("vpmultishiftqb $2, $1, $0".into(), "=x,x,x"),
        ["permvar", lane @ ("qi" | "hi" | "si" | "di" | "sf" | "df")] => {
            (format!("vperm{} $1, $2, $0", letter(lane)), "=x,x,x")
        }
        ["vpermi2var", lane @ ("qi" | "hi" | "d" | "q" | "ps" | "pd")] => {
            accumulating(&format!("vpermt2{}", letter(lane)))
        }
        ["conflict", lane @ ("d" | "q")] => (format!("vpconflict{lane} $1, $0"), "=x,x"),
        _ => return None,
    })
}

/// `pcmpistri`, `pcmpestrm` and their kin. A letter after the name asks for that flag instead.
fn string_comparison(name: &str) -> Option<Form> {
    let (op, flag) = name.split_at_checked("pcmpistri".len())?;
    let (operands, constraints) = match op {
        "pcmpistri" => ("$3, $2, $1", "={cx},x,x,i"),
        "pcmpistrm" => ("$3, $2, $1", "={xmm0},x,x,i"),
        "pcmpestri" => ("$5, $3, $1", "={cx},x,{ax},x,{dx},i"),
        "pcmpestrm" => ("$5, $3, $1", "={xmm0},x,{ax},x,{dx},i"),
        _ => return None,
    };
    match flag {
        "" => Some((format!("{op} {operands}"), constraints)),
        "a" | "c" | "o" | "s" | "z" => Some((format!("{op} {operands}; set{flag} %cl; movzbl %cl, %ecx"), constraints)),
        _ => None,
    }
}

fn fused(op: &str, lane: &str) -> Form {
    (format!("{op}213{lane} $3, $2, $0"), "=x,0,x,x")
}

fn scalar_form(words: &[&str]) -> Option<Form> {
    let joined = |op: &str| format!("{op}; shl $$32, %rdx; or %rdx, %rax");
    Some(match *words {
        ["bmi", op @ ("pdep" | "pext"), "32" | "64"] => (format!("{op} $2, $1, $0"), "=r,r,r"),
        ["sse", op @ ("ldmxcsr" | "stmxcsr")]
        | ["sse2", op @ "clflush"]
        | [op @ ("clflushopt" | "clwb" | "cldemote" | "fxsave" | "fxsave64" | "fxrstor" | "fxrstor64")] => {
            (format!("{op} ($0)"), "r")
        }
        [op @ "rdtsc"] => (joined(op), "={ax},~{dx}"),
        [op @ "rdtscp"] => (joined(op), "={ax},={cx},~{dx}"),
        [op @ ("xgetbv" | "rdpmc")] => (joined(op), "={ax},{cx},~{dx}"),
        [op @ ("rdrand" | "rdseed"), "16" | "32" | "64"] => {
            (format!("{op} $0; setc %al; movzbl %al, %eax"), "=r,={ax}")
        }
        ["mmx", "emms"] => ("emms".into(), ""),
        ["rdpid"] => ("rdpid %rax".into(), "={ax}"),
        ["flags", "read", "u64"] => ("pushfq; pop $0".into(), "=r"),
        ["sse3", "monitor"] => ("monitor".into(), "{ax},{cx},{dx}"),
        ["sse3", "mwait"] => ("mwait".into(), "{cx},{ax}"),
        _ => return None,
    })
}

impl Translator<'_> {
    /// `llvm.fma` on one register, where the processor has it. Such code need not link the maths library.
    pub(super) fn fused_form(&self, ty: TypeId) -> Option<Form> {
        let lane = match (self.types.lane(ty), self.types.bits(ty)?) {
            (TypeId::FLOAT, 32) => "ss",
            (TypeId::DOUBLE, 64) => "sd",
            (TypeId::FLOAT, 128 | 256 | 512) => "ps",
            (TypeId::DOUBLE, 128 | 256 | 512) => "pd",
            _ => return None,
        };
        self.traits.contains(Traits::FMA).then(|| fused("vfmadd", lane))
    }

    /// `name` is the intrinsic's.
    pub(super) fn machine_instruction(
        &mut self,
        name: &str,
        form: Form,
        result: TypeId,
        args: &[Operand],
    ) -> Result<Values> {
        let families =
            ["aesni", "pclmulqdq", "vgf2p8", "fma", "avx2.psllv", "avx2.psrlv", "avx2.psrav", "avx.vpermilvar"];
        let name = name.trim_start_matches("llvm.").trim_start_matches("x86.");
        let splits = families.iter().any(|family| name.starts_with(family));
        if let Some(parts) = self.direct_assembly((&form.0, form.1), splits, result, args)? {
            return Ok(parts);
        }
        // An immediate byte has no sign.
        let unsigned = |arg: &Operand| match self.body.number(arg) {
            Some(byte) if arg.ty == TypeId::I8 => Operand { ty: TypeId::I32, value: Val::Int(byte as i64) },
            _ => *arg,
        };
        self.own_assembly(&form.0, form.1, result, &args.iter().map(unsigned).collect::<Vec<_>>())
    }
}
