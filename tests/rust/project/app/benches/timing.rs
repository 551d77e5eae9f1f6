fn main() {
    println!("{}", util::util_double(21));
}
