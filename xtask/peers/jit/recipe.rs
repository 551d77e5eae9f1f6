//! Random functions of a given size, as a front end would build them: with variables, memory, branches and loops.

use fastrand::Rng;

/// It takes two numbers and `WORDS` words of memory, and returns its first variable.
pub type Function = unsafe extern "C" fn(u64, u64, *mut u64) -> u64;

/// The variables start as the two numbers in turn.
pub const VARIABLES: usize = 8;
pub const TRIPS: i64 = 3;
const WORDS: usize = 16;

pub struct Recipe(pub Vec<Step>);

/// `usize`s are variables, and `i32`s offsets in the memory.
pub enum Step {
    /// Combines the second variable into the first.
    Combine(Operator, usize, usize),
    Constant(Operator, usize, i64),
    /// Adds a word to a variable.
    Load(usize, i32),
    Store(usize, i32),
    /// Runs if the first variable is less than the second.
    If(usize, usize, Recipe),
    /// Runs `TRIPS` times.
    Loop(Recipe),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Xor,
}

impl Recipe {
    /// One of `size` instructions, its return included.
    pub fn new(size: usize, seed: u64) -> Recipe {
        Recipe::random(size - 1, &mut Rng::with_seed(seed))
    }

    fn random(mut size: usize, rng: &mut Rng) -> Recipe {
        let mut steps = Vec::new();
        while size > 0 {
            let (first, second, offset) =
                (rng.usize(..VARIABLES), rng.usize(..VARIABLES), rng.usize(..WORDS) as i32 * 8);
            let operator = [Operator::Add, Operator::Sub, Operator::Mul, Operator::Xor][rng.usize(..4)];
            let inner = rng.usize(2..10);
            let (step, instructions) = match rng.u32(..32) {
                0..3 if size >= inner + 3 => (Step::If(first, second, Recipe::random(inner, rng)), inner + 3),
                3 if size >= inner + 4 => (Step::Loop(Recipe::random(inner, rng)), inner + 4),
                4..9 if size >= 2 => (Step::Load(first, offset), 2),
                9..14 => (Step::Store(first, offset), 1),
                14..20 => (Step::Constant(operator, first, rng.i64(1..1000)), 1),
                _ => (Step::Combine(operator, first, (first + 1 + second % (VARIABLES - 1)) % VARIABLES), 1),
            };
            steps.push(step);
            size -= instructions;
        }
        Recipe(steps)
    }
}

/// Calls a function, and gives a checksum of its result and its memory.
pub fn call(function: Function) -> u64 {
    let mut memory: [u64; WORDS] = std::array::from_fn(|index| index as u64);
    // SAFETY: a recipe stays within this memory.
    let result = unsafe { function(3, 5, memory.as_mut_ptr()) };
    memory.iter().fold(result, |sum, word| sum.rotate_left(5) ^ word)
}
