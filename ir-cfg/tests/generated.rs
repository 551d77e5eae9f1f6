//! Properties of generated modules.

use rivus_ir_cfg::generate::{self, ENTRY};
use rivus_ir_cfg::interpret::run;
use rivus_ir_cfg::text::{parse_module, print_module};
use rivus_ir_cfg::verify::verify_module;

#[test]
fn modules_are_valid_and_survive_the_text_form() {
    generate::for_each_seed(100, |seed| {
        let module = generate::module(seed);
        verify_module(&module).unwrap();
        let text = print_module(&module);
        let parsed = parse_module(&text).unwrap();
        assert!(print_module(&parsed) == text);
        assert_eq!(run(&parsed, ENTRY, &[seed.into()]).unwrap(), run(&module, ENTRY, &[seed.into()]).unwrap());
    });
}

#[test]
fn checksums_depend_on_the_argument() {
    let varies = |&seed: &u64| {
        let module = generate::module(seed);
        run(&module, ENTRY, &[1]) != run(&module, ENTRY, &[0x1234_5678_9abc])
    };
    assert!((0..40).filter(varies).count() > 30);
}
