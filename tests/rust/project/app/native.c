int native_square(int x) { return x * x; }
