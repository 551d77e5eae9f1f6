//! The ten programs: where each comes from and how it is configured.

/// A C library from a crates.io package. `workloads/NAME.c` gives it a `main`.
#[derive(Hash)]
pub struct Program {
    pub name: &'static str,
    pub package: &'static str,
    pub version: &'static str,
    /// The folder of the package that holds the library's public headers.
    pub folder: &'static str,
    /// C files, and folders of them, relative to `folder`.
    pub sources: &'static [&'static str],
    pub flags: &'static [&'static str],
}

pub const PROGRAMS: &[Program] = &[
    Program {
        name: "sqlite",
        package: "libsqlite3-sys",
        version: "0.41.0",
        folder: "sqlite3",
        sources: &["sqlite3.c"],
        flags: &[],
    },
    Program {
        name: "lua",
        package: "lua-src",
        version: "551.1.1",
        folder: "lua-5.4.9",
        sources: &["."],
        // Lua otherwise seeds its hashes and its sort from addresses and the clock.
        flags: &["-DLUA_USE_POSIX", "-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=~0u"],
    },
    Program {
        name: "zstd",
        package: "zstd-sys",
        version: "2.2.1",
        folder: "zstd/lib",
        sources: &["common", "compress", "decompress"],
        flags: &["-DZSTD_NO_INTRINSICS", "-DZSTD_DISABLE_ASM", "-DDYNAMIC_BMI2=0"],
    },
    Program {
        name: "lz4",
        package: "lz4-sys",
        version: "1.11.1",
        folder: "liblz4/lib",
        sources: &["lz4.c", "lz4hc.c", "lz4frame.c", "xxhash.c"],
        flags: &[],
    },
    Program {
        name: "bzip2",
        package: "bzip2-sys",
        version: "0.1.13",
        folder: "bzip2-1.0.8",
        sources: &["blocksort.c", "bzlib.c", "compress.c", "crctable.c", "decompress.c", "huffman.c", "randtable.c"],
        flags: &[],
    },
    Program {
        name: "zlib",
        package: "libz-sys",
        version: "1.1.33",
        folder: "src/zlib",
        sources: &["."],
        flags: &["-DHAVE_UNISTD_H"],
    },
    Program {
        name: "opus",
        package: "audiopus_sys",
        version: "0.2.2",
        folder: "opus/include",
        sources: &["../celt"],
        // With SSE, Opus would round by an intrinsic.
        flags: &["-DOPUS_BUILD", "-DCUSTOM_MODES", "-DVAR_ARRAYS", "-DHAVE_LRINTF", "-U__SSE__", NO_FUSING],
    },
    Program {
        name: "tess2",
        package: "tess2-sys",
        version: "0.0.1",
        folder: "native/include",
        sources: &["../src"],
        flags: &["-DNDEBUG", NO_FUSING],
    },
    Program {
        name: "expat",
        package: "expat-sys",
        version: "2.1.6",
        folder: "expat/lib",
        sources: &["xmlparse.c", "xmlrole.c", "xmltok.c"],
        flags: &["-DHAVE_MEMMOVE", "-DBYTEORDER=1234", "-DXML_NS", "-DXML_DTD", "-DXML_CONTEXT_BYTES=1024"],
    },
    Program {
        name: "chipmunk",
        package: "chipmunk-sys",
        version: "0.0.4",
        folder: "chipmunk/include",
        sources: &["../src"],
        flags: &["-DNDEBUG", NO_FUSING],
    },
];

/// The JIT targets the host, where a fused multiplication and addition would round otherwise than in LLVM's build.
const NO_FUSING: &str = "-ffp-contract=off";

/// Files in those folders that are no part of the portable library: a demonstration, and a solver for BSD and NEON.
pub const LEFT_OUT: [&str; 2] = ["opus_custom_demo.c", "cpHastySpace.c"];
