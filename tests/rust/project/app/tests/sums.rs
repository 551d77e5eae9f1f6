#[test]
fn adds() {
    assert_eq!(util::sum(&[4, 5]), 9);
}

#[test]
#[ignore = "it fails on purpose"]
fn fails() {
    util::sum(&[]);
}
