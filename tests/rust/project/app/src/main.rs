use std::hint::black_box;

fn main() {
    let args = Vec::from_iter(std::env::args().skip(1));
    match args.first().map(String::as_str) {
        Some("exit") => std::process::exit(args.len() as i32),
        Some("overflow") => println!("{}", black_box(u8::MAX) + 1),
        Some("settings") => println!("{:?}", [cfg!(feature = "loud"), cfg!(panic = "abort"), cfg!(debug_assertions)]),
        _ => println!("{} {} {}", app::native_square(7), util::sum(&[1, 2, 3]), macros::count!(a b c d)),
    }
}
