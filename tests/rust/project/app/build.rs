use std::process::Command;

fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    let (object, archive) = (format!("{out}/native.o"), format!("{out}/libnative.a"));
    assert!(Command::new("cc").args(["-c", "-fPIC", "native.c", "-o", &object]).status().unwrap().success());
    assert!(Command::new("ar").args(["crs", &archive, &object]).status().unwrap().success());
    println!("cargo::rustc-link-search={out}\ncargo::rustc-link-lib=static=native\ncargo::rerun-if-changed=native.c");
}
