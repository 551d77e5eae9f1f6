//! What must be known of clang's flags. A name that ends in `*` stands for all that start so.

/// Whether `flag` is among the names in `list`.
pub fn is_among(flag: &str, list: &str) -> bool {
    list.split_whitespace().any(|name| name.strip_suffix('*').map_or(name == flag, |start| flag.starts_with(start)))
}

/// These take the next argument as their value, so that it is no input.
pub const WITH_VALUE: &str = "-A -B -D -F -I -L -MF -MQ -MT -T -U -Xassembler -Xclang -Xlinker -Xpreprocessor -e -l \
    -u -z -idirafter -imacros -imultilib -include -include-pch -iprefix -iquote -isysroot -isystem -isystem-after \
    -ivfsoverlay -iwithprefix -iwithprefixbefore -iwithsysroot -resource-dir -rpath -serialize-diagnostics -target \
    --config --define-macro --for-linker --imacros --include --include-directory --library-directory --param --prefix \
    --serialize-diagnostics --sysroot --undefine-macro";

/// Clang answers these, and does nothing else.
pub const QUERIES: &str = "--help --version -dumpmachine -dumpversion -dumpfullversion -dumpspecs -print-* --print-*";

/// With these there is something to link even if no file is named.
pub const LINKER_INPUTS: &str = "-l* -Wl,* -Xlinker";

/// The last of these says what to do about profiles. Clang never sees them.
pub const PROFILE: &str =
    "-fprofile-generate -fprofile-generate=* -fno-profile-generate -fprofile-use -fprofile-use=* -fno-profile-use";

/// Rivus's own flag: what it refuses goes to clang.
pub const FALLBACK: &str = "--fallback";

/// Whether the last flag that sets a level of debugging information asks for some.
pub fn asks_for_lines<'f>(flags: impl Iterator<Item = &'f std::ffi::OsString>) -> bool {
    const NONE: &str = "-g0 -ggdb0";
    const SOME: &str = "-g -g1 -g2 -g3 -ggdb -ggdb1 -ggdb2 -ggdb3 -gdwarf -gdwarf-* -glldb -gmlt -gline-* --debug";
    let levels = flags.filter_map(|flag| flag.to_str()).filter(|flag| is_among(flag, NONE) || is_among(flag, SOME));
    levels.last().is_some_and(|flag| is_among(flag, SOME))
}

/// Flags that ask for what only LLVM's passes or code generator would do, each with the reason for refusing it.
/// The LLVM reader refuses those that show in the IR, such as `-mno-red-zone`.
const REFUSED: &[(&str, &str)] = &[
    ("-fsanitize=* -fsanitize-coverage=* -fmemory-profile*", "Rivus has no sanitisers"),
    ("-flto -flto=*", "Rivus does not optimise at link time"),
    (
        "-p -pg --coverage -coverage -ftest-coverage -fprofile-arcs -fprofile-instr-generate* \
         -fcs-profile-generate* -fcoverage-mapping -finstrument-function* -fxray-instrument",
        "Rivus does not add this instrumentation",
    ),
    ("-fprofile-instr-use* -fprofile-sample-use* -fauto-profile*", "Rivus does not read this profile"),
    (
        "-mretpoline* -mindirect-branch=thunk* -mfunction-return=thunk* -mspeculative-load-hardening -mlvi-* \
         -mseses -mharden-sls=all -mharden-sls=return -mharden-sls=indirect-jmp",
        "Rivus does not add this hardening",
    ),
    (
        "-fsjlj-exceptions -fseh-exceptions -fwasm-exceptions -fexperimental-relative-c++-abi-vtables",
        "Rivus has only the usual C++ ABI",
    ),
    ("-m16 -m32 -mx32 -miamcu", "Rivus compiles for x86-64 only"),
    ("-mcmodel=medium -mcmodel=large -mcmodel=kernel", "Rivus has only the small code model"),
    (
        "-mno-sse3 -mno-ssse3 -mno-sse4 -mno-sse4.1 -mno-sse4.2 -mno-popcnt",
        "the code that Rivus makes assumes x86-64-v2",
    ),
    ("-fsemantic-interposition", "Rivus assumes that a definition is only replaced by one that means the same"),
    (
        "-femulated-tls -ffixed-* -fno-jump-tables -fno-use-init-array -fno-zero-initialized-in-bss -ftrap-function=* \
         -fbasic-block-sections=* -mstack-alignment=* -mno-tls-direct-seg-refs",
        "Rivus's code generator has no such setting",
    ),
    ("-emit-llvm -mllvm -fpass-plugin=* -fembed-bitcode*", "no LLVM pass or code generator runs"),
    ("-### -MJ* -save-temps* --save-temps* -fstack-usage -fstack-size-section", "Rivus does not write this"),
];

/// Flags that take back an earlier one, with those that they take back.
const CANCELLING: &[(&str, &str)] = &[
    ("-fno-sanitize=all", "-fsanitize=*"),
    ("-fno-lto", "-flto*"),
    ("-m64", "-m16 -m32 -mx32"),
    ("-mcmodel=small", "-mcmodel=*"),
    ("-fno-semantic-interposition", "-fsemantic-interposition"),
];

/// The flags so far whose meaning would be lost, and why.
#[derive(Default)]
pub struct Refusals(Vec<(String, &'static str)>);

impl Refusals {
    pub fn note(&mut self, flag: &str) {
        if let Some((_, cancelled)) = CANCELLING.iter().find(|(name, _)| *name == flag) {
            self.0.retain(|(earlier, _)| !is_among(earlier, cancelled));
        } else if let Some((_, reason)) = REFUSED.iter().find(|(list, _)| is_among(flag, list)) {
            self.0.push((flag.to_owned(), reason));
        }
    }

    /// The message for the first.
    pub fn first(&self) -> Option<String> {
        self.0.first().map(|(flag, reason)| format!("unsupported option `{flag}`: {reason}"))
    }
}
