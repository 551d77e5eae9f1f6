//! What the fuzzer starts from: the repository's test inputs, cut into small modules, and the words of the language.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{Language, MAX_INPUT_BYTES};
use crate::process::Run;
use crate::tools::{CLANG, CPU, LLVM_AS};
use crate::workspace;

const INPUT_FOLDERS: [&str; 5] =
    ["tests", "frontend-llvm/tests", "ir-cfg/tests", "ir-rvsdg/tests", "backend-x64/tests"];

/// Fills `folder/seeds`, and writes the dictionary `folder/words`.
pub fn write(language: Language, folder: &Path) -> Result<()> {
    let (extension, sources) = match language {
        Language::Llvm | Language::Bitcode => ("ll", &["frontend-llvm/src"][..]),
        Language::Riv => ("riv", &["ir-cfg/src", "ir-rvsdg/src"][..]),
    };
    let mut texts = read_all(&INPUT_FOLDERS, extension)?;
    if language != Language::Riv {
        let programs = |folder, extension| workspace::files(&workspace::root().join(folder), extension);
        let c = programs("tests/programs", "c")?.into_iter().map(|program| (program, "-g0"));
        let cxx = programs("tests/cxx", "cpp")?.into_iter().map(|program| (program, "-std=c++20"));
        let with_lines = (workspace::root().join("tests/programs/setjmp.c"), "-gline-tables-only");
        for (program, flag) in c.chain(cxx).chain([with_lines]) {
            let mut clang = CLANG.command();
            clang.args(["-O1", "-w", "-S", "-emit-llvm", "-o-", flag]).arg(format!("-march={CPU}"));
            texts.push(clang.arg(program).succeed()?.stdout);
        }
    }
    let modules = texts.iter().flat_map(|text| text.split("; ---- expect ----"));
    let seeds: BTreeSet<_> = modules.flat_map(slices).filter(|seed| seed.len() <= MAX_INPUT_BYTES).collect();
    fs::create_dir_all(folder.join("seeds"))?;
    for (index, seed) in seeds.iter().enumerate() {
        let path = folder.join(format!("seeds/{index}"));
        fs::write(&path, seed)?;
        if language == Language::Bitcode {
            // Some inputs are invalid on purpose, and make no seed.
            LLVM_AS.command().arg(&path).arg("-o").arg(path.with_extension("bc")).finish()?;
            fs::remove_file(path)?;
        }
    }

    // A parser's keywords are among the string literals of its source.
    let sources = read_all(sources, "rs")?;
    let is_keyword = |word: &&str| (2..32).contains(&word.len()) && word.chars().all(is_in_word);
    let words: BTreeSet<_> = sources.iter().flat_map(|source| source.split('"')).filter(is_keyword).collect();
    Ok(fs::write(folder.join("words"), words.iter().map(|word| format!("\"{word}\"\n")).collect::<String>())?)
}

/// The files anywhere below `folders` that end in `.extension`.
fn read_all(folders: &[&str], extension: &str) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for folder in folders {
        for path in workspace::files_below(&workspace::root().join(folder), &[extension])? {
            texts.push(workspace::read(&path)?);
        }
    }
    Ok(texts)
}

/// For each function and global of `module`, a module of just that and what it needs.
fn slices(module: &str) -> Vec<String> {
    let items = items(module);
    let defined = |item| names(item).find(|name| name.starts_with('@') || item.starts_with(name));
    let name_of = Vec::from_iter(items.iter().map(String::as_str).map(|item| defined(item).or(names(item).next())));
    let index_of: HashMap<_, _> = name_of.iter().zip(0..).filter_map(|(name, index)| Some(((*name)?, index))).collect();
    let slice = |root: usize| {
        let mut kept: BTreeSet<_> = (0..items.len()).filter(|&index| items[index].starts_with("rivus")).collect();
        let mut pending = vec![root];
        // LLVM drops debug information unless the flags give its version.
        pending.extend(index_of.get("!llvm.module.flags").filter(|_| items[root].contains("!dbg")));
        while let Some(index) = pending.pop() {
            if kept.insert(index) {
                pending.extend(names(&items[index]).filter_map(|name| index_of.get(name)));
                // A bare `comdat` names the group that is called like the global.
                pending.extend(name_of[index].and_then(|name| index_of.get(&*name.replacen('@', "$", 1))));
            }
        }
        kept.into_iter().map(|index| items[index].as_str()).collect()
    };
    (0..items.len()).filter(|&index| name_of[index].is_none_or(|name| name.starts_with('@'))).map(slice).collect()
}

/// The top-level items, without comments. Each is a line, or runs from a line that ends in `{` to the closing brace.
fn items(module: &str) -> Vec<String> {
    let (mut items, mut item) = (Vec::new(), String::new());
    for line in module.lines().filter(|line| !line.is_empty() && !line.starts_with(';')) {
        let is_last = if item.is_empty() { !line.ends_with('{') } else { line == "}" };
        item.extend([line, "\n"]);
        if is_last {
            items.push(std::mem::take(&mut item));
        }
    }
    items
}

fn names(item: &str) -> impl Iterator<Item = &str> {
    item.match_indices(['@', '%', '#', '!', '$']).map(|(start, _)| {
        let length = item[start + 1..].find(|letter| !is_in_word(letter)).unwrap_or(0);
        &item[start..=start + length]
    })
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.' | '-')
}
