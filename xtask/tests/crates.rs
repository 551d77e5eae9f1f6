//! Each crate depends on no more than its job needs, and has what a package needs.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// Each package that is published, and those of ours that it depends on. A `?` marks an optional one.
const GRAPH: [(&str, &str); 9] = [
    ("rivus", "backend-x64 frontend-llvm? frontend-wasm? ir-cfg ir-rvsdg pass-manager passes"),
    ("rivus-backend-x64", "ir-cfg pass-manager"),
    ("rivus-brook", "rivus"),
    ("rivus-frontend-llvm", "ir-cfg"),
    ("rivus-frontend-wasm", "backend-x64 ir-cfg"),
    ("rivus-ir-cfg", ""),
    ("rivus-ir-rvsdg", "ir-cfg"),
    ("rivus-pass-manager", ""),
    ("rivus-passes", "ir-cfg ir-rvsdg pass-manager"),
];

fn published() -> Vec<Value> {
    let output = Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().clone();
    packages.retain(|package| package["publish"].is_null());
    packages.sort_by(|first, second| name(first).cmp(name(second)));
    packages
}

fn name(item: &Value) -> &str {
    item["name"].as_str().unwrap()
}

fn dependencies(package: &Value) -> impl Iterator<Item = &Value> {
    package["dependencies"].as_array().unwrap().iter().filter(|dependency| dependency["kind"] != "dev")
}

#[test]
fn the_graph_is_as_designed() {
    let edges = |package: &Value| {
        let ours = dependencies(package).filter(|dependency| name(dependency).starts_with("rivus"));
        let edge = |it: &Value| name(it).replace("rivus-", "") + if it["optional"] == true { "?" } else { "" };
        let mut edges: Vec<_> = ours.map(edge).collect();
        edges.sort();
        (name(package).to_owned(), edges.join(" "))
    };
    assert_eq!(Vec::from_iter(published().iter().map(edges)), GRAPH.map(|(name, edges)| (name.into(), edges.into())));
}

#[test]
fn no_library_pulls_in_a_peer_or_the_command_line() {
    for package in published() {
        for dependency in dependencies(&package) {
            let (user, used) = (name(&package), name(dependency));
            let is_peer =
                ["cranelift", "llvm", "wasmtime", "regalloc", "inkwell"].iter().any(|it| used.starts_with(it));
            assert!(!is_peer || used == "cranelift-entity", "{user} depends on {used}");
            let is_for_commands = ["clap", "mimalloc", "tracing-subscriber"].contains(&used);
            assert!(!is_for_commands || (user == "rivus" && dependency["optional"] == true), "{user} needs {used}");
        }
    }
}

#[test]
fn each_package_has_its_licences_and_a_readme_whose_examples_run() {
    for package in published() {
        let folder = Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap();
        let read =
            |file| std::fs::read_to_string(folder.join(file)).unwrap_or_else(|_| panic!("{folder:?} has no {file}"));
        let [readme, root, ..] = ["README.md", "src/lib.rs", "LICENSE-MIT", "LICENSE-APACHE"].map(read);
        assert!(!readme.contains("```rust") || root.contains("#![doc = include_str!(\"../README.md\")]"), "{folder:?}");
    }
}
