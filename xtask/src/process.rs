//! Runs child processes under limits, and records what they print and what they cost.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::diff;

/// Processor time, unlike the clock, does not run out because the machine is busy.
const DEFAULT_CPU_SECONDS: u64 = 300;
/// Ends a child that waits for ever, and so never reaches its limit of processor time.
const CLOCK_SECONDS: u32 = 900;
/// Ends a miscompiled program that prints without end.
const MAX_FILE_BYTES: u64 = 1 << 30;
const SHOWN_ERROR_LINES: usize = 30;

/// A child process that has ended.
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// User plus system time.
    pub cpu_time: Duration,
    pub peak_bytes: u64,
    command: String,
}

/// A command with these arguments, as a value.
pub fn command(program: impl AsRef<OsStr>, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
    let mut command = Command::new(program);
    command.args(args);
    command
}

/// Ways to run a command to its end.
pub trait Run {
    /// Runs the command, and kills it once it has used `cpu_seconds`.
    fn finish_within(&mut self, cpu_seconds: u64) -> Result<Finished>;

    /// Like `finish_within`, for a limit below one second.
    fn finish_soon(&mut self, cpu_time: Duration) -> Result<Finished>;

    /// Runs the command, whatever its exit status.
    fn finish(&mut self) -> Result<Finished> {
        self.finish_within(DEFAULT_CPU_SECONDS)
    }

    /// Runs the command, which must exit with 0.
    fn succeed(&mut self) -> Result<Finished> {
        self.finish()?.successful()
    }
}

impl Run for Command {
    fn finish_within(&mut self, cpu_seconds: u64) -> Result<Finished> {
        let command = format!("{self:?}").replace('"', "");
        // Files, unlike pipes, need no reader while the child runs.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        self.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        // SAFETY: `apply_limits` only makes system calls, which is allowed between fork and exec.
        unsafe { self.pre_exec(move || apply_limits(cpu_seconds)) };
        let child = self.spawn().with_context(|| format!("cannot start `{command}`"))?;
        let (status, usage) = wait(child.id())?;
        Ok(Finished {
            status,
            stdout: read_back(stdout)?,
            stderr: read_back(stderr)?,
            cpu_time: duration(usage.ru_utime) + duration(usage.ru_stime),
            peak_bytes: usage.ru_maxrss as u64 * 1024,
            command,
        })
    }

    fn finish_soon(&mut self, cpu_time: Duration) -> Result<Finished> {
        // SAFETY: `start_cpu_timer` only makes a system call, which is allowed between fork and exec.
        unsafe { self.pre_exec(move || start_cpu_timer(cpu_time)) }.finish()
    }
}

impl Finished {
    /// Turns any end but exit status 0 into an error.
    pub fn successful(self) -> Result<Self> {
        ensure!(self.status.success(), "{}", self.describe());
        Ok(self)
    }

    /// Requires exit status 0, and `expected` as the output.
    pub fn printed(self, expected: &str) -> Result<Self> {
        let run = self.successful()?;
        diff::require_same(expected, &run.stdout).with_context(|| format!("`{}`", run.command))?;
        Ok(run)
    }

    /// The command, how it ended, and the start of its error output.
    pub fn describe(&self) -> String {
        let errors: Vec<_> = self.stderr.lines().take(SHOWN_ERROR_LINES).collect();
        format!("`{}` ended with {}\n{}", self.command, self.status, errors.join("\n"))
    }

    pub fn ran_out_of_time(&self) -> bool {
        matches!(self.status.signal(), Some(libc::SIGXCPU | libc::SIGPROF))
    }
}

/// The processor time of all the children that have ended.
pub fn children_cpu_time() -> Duration {
    // SAFETY: `rusage` holds only integers, so zeroes are a valid value.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: the pointer is to a live local. With that, the call cannot fail.
    unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) };
    duration(usage.ru_utime) + duration(usage.ru_stime)
}

/// The timer carries over into the new program, and its signal ends it.
fn start_cpu_timer(cpu_time: Duration) -> io::Result<()> {
    let it_value = libc::timeval { tv_sec: cpu_time.as_secs() as _, tv_usec: cpu_time.subsec_micros().into() };
    let timer = libc::itimerval { it_value, it_interval: libc::timeval { tv_sec: 0, tv_usec: 0 } };
    // SAFETY: the first pointer is to a live local, and the second may be null.
    let failed = unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) } != 0;
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn apply_limits(cpu_seconds: u64) -> io::Result<()> {
    let limits = [(libc::RLIMIT_CPU, cpu_seconds), (libc::RLIMIT_FSIZE, MAX_FILE_BYTES), (libc::RLIMIT_CORE, 0)];
    for (resource, soft) in limits {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: both calls get a pointer to a live `rlimit`.
        let failed = unsafe {
            libc::getrlimit(resource, &mut limit) != 0 || {
                limit.rlim_cur = soft.min(limit.rlim_max);
                libc::setrlimit(resource, &limit) != 0
            }
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
    }
    // SAFETY: `alarm` touches no memory. Its timer carries over into the new program.
    unsafe { libc::alarm(CLOCK_SECONDS) };
    Ok(())
}

/// The standard library's `wait` does not report what the child used.
fn wait(child: u32) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, so zeroes are a valid value.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nothing else waits for this child.
    if unsafe { libc::wait4(child as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage))
}

fn duration(time: libc::timeval) -> Duration {
    Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
}

fn read_back(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
