pub fn sum(numbers: &[u32]) -> u32 {
    numbers.iter().copied().reduce(|a, b| a + b).expect("there are no numbers")
}

#[unsafe(no_mangle)]
pub extern "C" fn util_double(x: u32) -> u32 {
    std::panic::catch_unwind(|| sum(&vec![x; 2 * usize::from(x != 0)])).unwrap_or(99)
}
