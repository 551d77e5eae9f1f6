//! Runs a `rivus` command in a folder of its own.

use std::fs;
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

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(name)).unwrap()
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
        self.run(Command::new(&self.program).args(args), input)
    }

    /// Runs a shell script, which has the command as `$0` and `file` as `$1`.
    pub fn shell(&self, script: &str, file: &str) -> Outcome {
        self.run(Command::new("sh").args(["-c", script]).arg(&self.program).arg(file), b"")
    }

    /// Runs the system's C compiler, which must succeed.
    #[track_caller]
    pub fn cc(&self, args: &[&str]) {
        self.run(Command::new("cc").args(args), b"").exited(0);
    }

    /// Links these files, and runs the program.
    #[track_caller]
    pub fn link_and_run(&self, files: &[&str]) -> Outcome {
        self.cc(files);
        self.run(&mut Command::new(self.path("a.out")), b"")
    }

    fn run(&self, command: &mut Command, input: &[u8]) -> Outcome {
        command.current_dir(self.folder.path()).env("TMPDIR", self.folder.path());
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
