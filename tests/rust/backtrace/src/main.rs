//! Panics below calls that rustc inlines, calls that only the optimiser does, and calls that stay.

use std::hint::black_box;

struct Shelf<T>(Vec<T>);

impl<T: Copy> Shelf<T> {
    #[inline(always)]
    fn pick(&self, index: usize) -> T {
        self.0[index]
    }
}

mod stock {
    pub fn total(shelf: &super::Shelf<u32>, count: usize) -> u32 {
        (0..count).map(|index| shelf.pick(index)).fold(0, |sum, item| sum ^ item)
    }
}

#[inline(never)]
fn report(count: usize) {
    let shelf = Shelf(black_box(vec![1, 2, 3]));
    println!("{}", stock::total(&shelf, count));
}

fn main() {
    report(black_box(4));
    println!("not reached");
}
