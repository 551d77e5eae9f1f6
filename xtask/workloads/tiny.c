/* Ten lines, to time what a compiler costs before it has work to do. */
int collatz_steps(unsigned long n) {
    int steps = 0;
    for (; n > 1; steps++)
        if (n % 2 == 0)
            n /= 2;
        else
            n = 3 * n + 1;
    return steps;
}
