//! Runs a `rivus` command in a folder of its own.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

pub const SUM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/sum.riv");
pub const RAYTRACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/raytrace.ll");

/// A temporary folder, which is also where reproducers go.
pub struct Sandbox {
    folder: tempfile::TempDir,
    pub program: PathBuf,
    pub environment: Vec<(&'static str, String)>,
}

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox {
            folder: tempfile::tempdir().unwrap(),
            program: env!("CARGO_BIN_EXE_rivus").into(),
            environment: Vec::new(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn files(&self) -> Vec<String> {
        let entries = self.folder.path().read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn rivus(&self, args: &[&str]) -> Outcome {
        self.rivus_reading(args, b"")
    }

    pub fn rivus_reading(&self, args: &[&str], input: &[u8]) -> Outcome {
        let mut command = Command::new(&self.program);
        command.args(args).current_dir(self.folder.path()).env("TMPDIR", self.folder.path());
        command
            // These tests must pass on a machine without clang, so none may find one.
            .env("RIVUS_CLANG", self.path("absent-clang"))
            .env_remove("RIVUS_LOG")
            .env_remove("RIVUS_PROFILE")
            .env_remove("RUST_BACKTRACE")
            .envs(self.environment.clone());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    pub fn exited(self, status: i32) -> Outcome {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        self
    }
}
