//! Libraries of the corpus, built through make, CMake, ccache and distcc.

use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{Check, Project};
use crate::corpus::{self, Program, Size, program};
use crate::process::Run;
use crate::tools::{CCACHE, CMAKE, DISTCC, MAKE};
use crate::workspace;

pub const ALL: &[(&str, Check)] = &[("cmake", cmake), ("make", make), ("ccache", ccache), ("distcc", distcc)];

/// bzip2's own makefile, whose default goal compares what the program makes with its samples.
fn make(project: &Project) -> Result<()> {
    for file in workspace::entries(&corpus::source_folder(program("bzip2")?)?)? {
        fs::copy(&file, project.folder.join(file.file_name().unwrap_or_default()))?;
    }
    let log = project.command(MAKE.path).arg(format!("CC={}", project.compiler.display())).succeed()?.stdout;
    ensure!(log.contains("cmp sample3.tst sample3.ref"), "make did not run bzip2's tests:\n{log}");
    project.require_made_by_rivus("bzip2")
}

/// lz4's own CMake project, as a shared library.
fn cmake(project: &Project) -> Result<()> {
    let lz4 = program("lz4")?;
    let sources = corpus::source_folder(lz4)?;
    let mut cmake = project.command(CMAKE.path);
    cmake
        .arg("-S")
        .arg(sources.join("../build/cmake"))
        .arg(format!("-DCMAKE_C_COMPILER={}", project.compiler.display()));
    cmake.args(["-Bbuild", "-DCMAKE_BUILD_TYPE=Release", "-DBUILD_SHARED_LIBS=ON", "-DLZ4_BUILD_CLI=OFF"]);
    let log = cmake.succeed()?.stdout;
    ensure!(log.contains("Detecting C compiler ABI info - done"), "CMake did not understand the compiler:\n{log}");
    project.command(CMAKE.path).args(["--build", "build"]).succeed()?;
    project.require_made_by_rivus("build/liblz4.so")?;

    let mut link = project.cc("-O2 -o workload");
    link.arg("-I").arg(&sources).arg(lz4.workload()).arg(sources.join("xxhash.c"));
    link.args(["-Lbuild", "-llz4", "-Wl,-rpath,$ORIGIN/build"]).succeed()?;
    check_workload(project, lz4)
}

/// zlib twice. The second build must come wholly from the cache.
fn ccache(project: &Project) -> Result<()> {
    let ccache = || {
        let mut ccache = project.command(CCACHE.path);
        ccache.env("CCACHE_DIR", project.folder.join("cache")).env("CCACHE_CONFIGPATH", project.folder.join("none"));
        ccache
    };
    let mut files = 0;
    for _ in 0..2 {
        files = build_zlib(project, &ccache, &project.compiler)?;
    }
    let statistics = ccache().arg("--print-stats").succeed()?.stdout;
    for counter in ["cache_miss", "direct_cache_hit"] {
        let wanted = format!("{counter}\t{files}");
        ensure!(statistics.lines().any(|line| line == wanted), "expected `{wanted}` in:\n{statistics}");
    }
    Ok(())
}

/// zlib on a server, with no falling back to this side.
fn distcc(project: &Project) -> Result<()> {
    let server = Server::start(project)?;
    let distcc = || {
        let mut distcc = project.command(DISTCC.path);
        distcc.env("DISTCC_HOSTS", format!("127.0.0.1:{}", server.port)).env("DISTCC_DIR", &project.folder);
        distcc.env("DISTCC_FALLBACK", "0");
        distcc
    };
    let files = build_zlib(project, &distcc, &server.compiler)?;
    let served = || Ok::<_, anyhow::Error>(project.read("server.log")?.matches("COMPILE_OK").count());
    wait_until(|| served().is_ok_and(|served| served == files)).context("the server did not compile every file")
}

/// Compiles each file through a wrapper, links and runs the workload, and gives the number of files.
fn build_zlib(project: &Project, wrapper: &dyn Fn() -> Command, compiler: &Path) -> Result<usize> {
    let zlib = program("zlib")?;
    let folder = corpus::source_folder(zlib)?;
    let sources = [workspace::files(&folder, "c")?, vec![zlib.workload()]].concat();
    let mut link = project.cc("-o workload");
    for source in &sources {
        let object = format!("{}.o", workspace::stem(source));
        fs::remove_file(project.folder.join(&object)).ok();
        let mut compile = wrapper();
        compile.arg(compiler).args(["-O2", "-g", "-MD", "-I"]).arg(&folder).args(zlib.flags);
        compile.arg("-c").arg(source).args(["-o", &object]).succeed()?;
        link.arg(object);
    }
    link.succeed()?;
    check_workload(project, zlib).map(|()| sources.len())
}

fn check_workload(project: &Project, program: &'static Program) -> Result<()> {
    project.require_made_by_rivus("workload")?;
    corpus::prepare(program)?.run(project.program("workload"), Size::Quick).map(drop)
}

/// A distcc server on the loopback interface that will run one compiler. Dropping it stops it.
struct Server {
    process: Child,
    port: u16,
    compiler: PathBuf,
    _folder: tempfile::TempDir,
}

impl Server {
    fn start(project: &Project) -> Result<Server> {
        // Started by root, the server becomes another user, who may not be able to read the repository.
        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir()?;
        let (compiler, allowed) = (folder.path().join("rivus-cc"), folder.path().join("commands"));
        // A copy made by this process could still be open for writing in a child that another thread is starting.
        Command::new("cp").arg(&project.compiler).arg(&compiler).succeed()?;
        fs::write(&allowed, format!("{}\n", compiler.display()))?;

        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let mut distccd = Command::new("distccd");
        distccd.args(["--daemon", "--no-detach", "--listen=127.0.0.1", "--allow=127.0.0.1", "--jobs=2", "--nice=0"]);
        distccd.args(["--log-stderr", "--log-level=info", &format!("--port={port}")]).env("DISTCC_CMDLIST", allowed);
        distccd.stdin(Stdio::null()).stderr(fs::File::create(project.folder.join("server.log"))?);
        let server = Server { process: distccd.process_group(0).spawn()?, port, compiler, _folder: folder };
        wait_until(|| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()).context("distccd did not start")?;
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // SAFETY: `kill` touches no memory. The group is that of our child, which has not been waited for.
        unsafe { libc::kill(-(self.process.id() as libc::pid_t), libc::SIGTERM) };
        self.process.wait().ok();
    }
}

fn wait_until(holds: impl Fn() -> bool) -> Result<()> {
    let start = Instant::now();
    while !holds() {
        ensure!(start.elapsed() < Duration::from_secs(30), "half a minute has passed");
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}
