//! From the bitcode of a crate's codegen units to objects, alone or in an archive.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Cursor;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::OnceLock;
use std::{fmt, iter};

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use clap::ValueEnum;
use object::read::archive::ArchiveFile;
use object::{ReadCache, ReadRef};
use rayon::prelude::*;
use rivus_backend_x64::output::OwnSections;

use crate::cli::{start_threads, write};
use crate::input::BITCODE_MAGIC;
use crate::{Compiler, Error, Language, Level, Options, Registry, Source};

/// The bitcode that makes a further thread worth starting.
const BYTES_PER_THREAD: usize = 256 << 10;
/// The files in the scratch folder that tell of a refusal.
const CAUSE: &str = "refusal";
const REFUSED_BITCODE: &str = "refused.bc";

/// What the bitcode does not say about how to compile it.
#[derive(Clone, Copy)]
pub struct Settings {
    pub level: Level,
    pub frame_pointers: bool,
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.level, self.frame_pointers)
    }
}

impl FromStr for Settings {
    type Err = String;

    fn from_str(text: &str) -> Result<Settings, String> {
        let (level, frame_pointers) = text.split_once(' ').unwrap_or_default();
        Ok(Settings { level: Level::from_str(level, false)?, frame_pointers: frame_pointers == "true" })
    }
}

/// Whether a file's name is that of a codegen unit. Other bitcode, as from C, is the linker's business.
pub fn is_unit(name: &[u8]) -> bool {
    name.ends_with(b".rcgu.o")
}

/// The cause and the bitcode, if this or another process has refused a unit in `scratch`.
pub fn refusal_in(scratch: &Path) -> Option<(String, PathBuf)> {
    Some((fs::read_to_string(scratch.join(CAUSE)).ok()?, scratch.join(REFUSED_BITCODE)))
}

/// Compiles into a scratch folder that a crate's wrapper and linker share, so that a crate that is both a shared
/// library and an archive is compiled once.
pub struct Objects<'s> {
    compiler: Compiler,
    scratch: &'s Path,
    /// The turns in cargo's jobserver that our further threads take.
    turns: OnceLock<Vec<jobserver::Acquired>>,
}

impl Objects<'_> {
    pub fn new(settings: Settings, scratch: &Path, registry: fn() -> Registry) -> Objects<'_> {
        let Settings { level, frame_pointers } = settings;
        let own_sections = OwnSections { functions: true, data: true };
        let options = Options { level, frame_pointers, own_sections, ..Options::default() };
        Objects { compiler: Compiler { registry: registry(), options }, scratch, turns: OnceLock::new() }
    }

    /// The archive with objects for its bitcode, or none if it has no bitcode.
    pub fn of_archive(&self, path: &Path) -> Result<Option<Vec<u8>>, Error> {
        let file = ReadCache::new(File::open(path).map_err(Error::io(path.display()))?);
        let damaged =
            |cause: object::Error| Error::Input { file: path.display().to_string(), cause: cause.to_string() };
        let members = ArchiveFile::parse(&file).and_then(|archive| archive.members().collect::<Result<Vec<_>, _>>());
        let members = members.map_err(damaged)?;
        let is_bitcode = |name: &[u8], offset: u64| {
            is_unit(name) && (&file).read_bytes_at(offset, BITCODE_MAGIC.len() as u64) == Ok(BITCODE_MAGIC)
        };
        let units: Vec<_> = members.iter().map(|member| is_bitcode(member.name(), member.file_range().0)).collect();
        if !units.contains(&true) {
            return Ok(None);
        }

        let contents = members.iter().map(|member| member.data(&file)).collect::<Result<Vec<_>, _>>();
        let contents = contents.map_err(damaged)?;
        let bitcode: Vec<_> = iter::zip(&contents, &units).filter_map(|(bytes, unit)| unit.then_some(bytes)).collect();
        let objects = self.of_units(&bitcode)?.into_iter().map(|it| fs::read(&it).map_err(Error::io(it.display())));
        let objects = objects.collect::<Result<Vec<_>, _>>()?;
        let mut objects = objects.iter();
        let members = iter::zip(&members, iter::zip(contents, units)).map(|(member, (bytes, is_unit))| {
            let bytes = is_unit.then(|| objects.next()).flatten().map_or(bytes, Vec::as_slice);
            NewArchiveMember::new(bytes, &DEFAULT_OBJECT_READER, String::from_utf8_lossy(member.name()).into_owned())
        });
        let mut archive = Cursor::new(Vec::new());
        write_archive_to_stream(&mut archive, &Vec::from_iter(members), ArchiveKind::Gnu, false, None)
            .map_err(Error::io(path.display()))?;
        Ok(Some(archive.into_inner()))
    }

    /// The file of each unit's object.
    pub fn of_units(&self, units: &[impl AsRef<[u8]> + Sync]) -> Result<Vec<PathBuf>, Error> {
        if self.turns.get().is_none() {
            let bytes: usize = units.iter().map(|unit| unit.as_ref().len()).sum();
            let turns = self.turns.get_or_init(|| idle_turns(bytes / BYTES_PER_THREAD));
            start_threads(NonZeroUsize::new(1 + turns.len()))?;
        }
        let objects: Vec<_> = units.par_iter().map(|unit| self.of_unit(unit.as_ref())).collect();
        let keep = |(unit, object): (&_, Result<Result<PathBuf, String>, Error>)| match object? {
            Ok(object) => Ok(object),
            Err(cause) => {
                write(Some(&self.scratch.join(REFUSED_BITCODE)), AsRef::as_ref(unit))?;
                write(Some(&self.scratch.join(CAUSE)), cause.as_bytes())?;
                Err(Error::Input { file: "Rivus".into(), cause })
            }
        };
        iter::zip(units, objects).map(keep).collect()
    }

    /// The file of the object, or else why Rivus refuses the unit.
    fn of_unit(&self, unit: &[u8]) -> Result<Result<PathBuf, String>, Error> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(unit);
        let file = self.scratch.join(format!("{hash:016x}.o"));
        if file.exists() {
            return Ok(Ok(file));
        }
        let object = match unit.starts_with(BITCODE_MAGIC) {
            true => self
                .compiler
                .with_source(&Source::new("", Language::Bitcode, unit), |input| self.compiler.object(input)),
            false => Ok(unit.to_vec()),
        };
        match object {
            Ok(object) => write(Some(&file), &object).map(|()| Ok(file)),
            Err(error @ Error::Io { .. }) => Err(error),
            Err(Error::Input { cause, .. }) => Ok(Err(cause)),
            Err(error) => Ok(Err(error.to_string())),
        }
    }
}

/// Up to `wanted` of the turns that no other job of cargo's has a use for now.
fn idle_turns(wanted: usize) -> Vec<jobserver::Acquired> {
    // SAFETY: the descriptors that cargo names stay open for all our life, so they are no other file's. If a program
    // in between has closed them, the check that they are pipes fails: we have none open.
    let Ok(jobserver) = unsafe { jobserver::Client::from_env_ext(true) }.client else { return Vec::new() };
    iter::from_fn(|| jobserver.try_acquire().ok()?).take(wanted).collect()
}
