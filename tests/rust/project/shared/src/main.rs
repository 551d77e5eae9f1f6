fn main() {
    shared::LOCAL.set(5);
    shared::step();
    println!("{} {:?}", shared::LOCAL.get(), shared::GLOBAL);
}
