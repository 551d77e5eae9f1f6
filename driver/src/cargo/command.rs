//! What the user runs: starts cargo with our wrapper, and a target folder of our own.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use serde_json::Value;

use super::{config, exit_code, hand_over, own_path, variable};
use crate::Error;
use crate::cli::{is_same_file, write};

const COMMANDS: [&str; 8] = ["build", "b", "run", "r", "test", "t", "bench", "clean"];
const EXPECTED: &str = "expected build, run, test, bench or clean";
/// Our folder in the project's target folder.
const FOLDER: &str = "rivus";

pub fn run(args: Vec<OsString>) -> Result<ExitCode, Error> {
    let request = Request::parse(args)?;
    let print = |text: &str| write(None, text.as_bytes()).map(|()| ExitCode::SUCCESS);
    let has = |flags: [&str; 2]| request.options.iter().any(|option| flags.iter().any(|flag| option == flag));
    let Some(command) = &request.command else {
        return if has(["-V", "--version"]) {
            print(concat!("cargo-rivus ", env!("CARGO_PKG_VERSION"), "\n"))
        } else if has(["-h", "--help"]) {
            print(include_str!("help.txt"))
        } else {
            Err(Error::Usage(format!("no command; {EXPECTED}")))
        };
    };
    if has(["-h", "--help"]) {
        return Err(hand_over(cargo().args([command, OsStr::new("--help")])));
    }

    let mut metadata = request.cargo("metadata".as_ref());
    metadata.args(["--no-deps", "--format-version=1", "--quiet"]).stderr(Stdio::inherit());
    let metadata = metadata.output().map_err(Error::io("cargo"))?;
    if !metadata.status.success() {
        return Ok(exit_code(metadata.status));
    }
    let (target, build) = request.folders(&metadata.stdout)?;

    let mut cargo = request.cargo(command);
    cargo.arg("--target-dir").arg(target.join(FOLDER));
    // Unlike variables, these do not reach a cargo that the user's program or tests start.
    let own_path = own_path()?;
    for (key, path) in [("build-dir", &build.join(FOLDER)), ("rustc-wrapper", &own_path), ("rustdoc", &own_path)] {
        // A string of JSON is one of TOML too.
        cargo.arg("--config").arg(format!("build.{key}={}", Value::from(path.to_string_lossy())));
    }
    for (key, theirs, ours, default) in [
        ("rustc-wrapper", "RUSTC_WRAPPER", variable::WRAPPER, ""),
        ("rustdoc", "RUSTDOC", variable::RUSTDOC, "rustdoc"),
    ] {
        let tool = config::tool(key, theirs, &request.configs).unwrap_or(default.into());
        // Under a build script of an outer `cargo rivus`, the tool is this program, and the real one is known.
        if !is_same_file(&tool, &own_path) {
            cargo.env(ours, tool);
        }
        cargo.env_remove(theirs);
    }
    let file = own_path.metadata().map_err(Error::io(own_path.display()))?;
    cargo.env(variable::BUILD, format!("{}-{}.{}", file.len(), file.mtime(), file.mtime_nsec()));
    match request.falls_back {
        true => cargo.env(variable::FALLBACK, "1"),
        false => cargo.env_remove(variable::FALLBACK),
    };
    Err(hand_over(cargo.args(&request.options).args(&request.passed_on)))
}

/// The user's arguments, with those that concern us taken out.
#[derive(Default)]
struct Request {
    command: Option<OsString>,
    falls_back: bool,
    manifest: Option<OsString>,
    target_dir: Option<OsString>,
    configs: Vec<OsString>,
    options: Vec<OsString>,
    /// `--` and all that follows.
    passed_on: Vec<OsString>,
}

impl Request {
    fn parse(args: Vec<OsString>) -> Result<Request, Error> {
        let mut request = Request::default();
        let mut args = args.into_iter().peekable();
        while let Some(arg) = args.next_if(|arg| arg != "--") {
            let mut parts = arg.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            let name = parts.next().and_then(OsStr::to_str).unwrap_or_default();
            let mut value = || {
                let value = parts.next().map(OsString::from).or_else(|| args.next());
                value.ok_or_else(|| Error::Usage(format!("{name} needs a value")))
            };
            match name {
                "--manifest-path" => request.manifest = Some(value()?),
                "--target-dir" => request.target_dir = Some(value()?),
                "--config" => request.configs.push(value()?),
                _ if arg == "--fallback" => request.falls_back = true,
                _ if request.command.is_none() && COMMANDS.contains(&name) => request.command = Some(arg),
                "--color" => request.options.extend([name.into(), value()?]),
                _ if request.command.is_none() && !name.starts_with('-') => {
                    return Err(Error::Usage(format!("unknown command `{}`; {EXPECTED}", arg.display())));
                }
                _ => request.options.push(arg),
            }
        }
        request.passed_on = args.collect();
        Ok(request)
    }

    /// Cargo, on the user's project and with the user's configuration.
    fn cargo(&self, command: &OsStr) -> Command {
        let mut cargo = cargo();
        cargo.arg(command);
        cargo.args(self.manifest.iter().flat_map(|path| ["--manifest-path".as_ref(), path.as_os_str()]));
        cargo.args(self.configs.iter().flat_map(|config| ["--config".as_ref(), config.as_os_str()]));
        cargo
    }

    /// Where plain cargo would put its results, and its intermediate files.
    fn folders(&self, metadata: &[u8]) -> Result<(PathBuf, PathBuf), Error> {
        let fault = |cause: String| Error::Tool { name: "cargo metadata".into(), cause };
        let metadata: Value = serde_json::from_slice(metadata).map_err(|error| fault(error.to_string()))?;
        let configured = metadata["target_directory"].as_str().ok_or_else(|| fault("no target folder".into()))?;
        let target = self.target_dir.as_ref().map_or(Path::new(configured), Path::new);
        let target = std::path::absolute(target).map_err(Error::io("--target-dir"))?;
        let build = metadata["build_directory"].as_str().filter(|&build| build != configured);
        Ok((target.clone(), build.map_or(target, PathBuf::from)))
    }
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}
