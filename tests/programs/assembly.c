/* Inline assembly: each kind of constraint and operand modifier, jumps, and assembly outside functions. */
#include <stdint.h>
#include <stdio.h>

#define SHOW(value) printf("%s = %llx\n", #value, (unsigned long long)(value))

static volatile uint64_t seed = 0x8123456789abcdef;

__attribute__((used)) static long named_by_assembly = 40;
__attribute__((used)) static long called_by_assembly(long x) { return x * 3; }

__asm__(".macro twice register\n add \\register, \\register\n .endm\n"
        ".pushsection .text\n"
        "local_function: sub $8, %rsp\n add named_by_assembly(%rip), %rdi\n call called_by_assembly\n"
        " add $8, %rsp\n ret\n"
        ".section .data\n .balign 8\n .globl table\n table: .quad 7, local_function\n"
        ".popsection");
long local_function(long);
extern struct { long number; long (*function)(long); } table;

static void registers(void) {
    uint64_t x = seed, low, high;
    uint32_t word = x;
    uint16_t half = x;
    uint8_t byte = x;
    __asm__("bswap %0; rol $3, %1; not %2" : "+r"(word), "+r"(half), "+q"(byte) : : "cc");
    SHOW(word), SHOW(half), SHOW(byte);
    __asm__("mulq %3" : "=a"(low), "=d"(high) : "%0"(x), "rm"(x >> 7) : "cc");
    SHOW(low), SHOW(high);
    __asm__("mulq %3" : "=d"(high), "=a"(low) : "1"(x), "b"(x >> 9) : "cc");
    SHOW(low), SHOW(high);
    __asm__("xchg %b0, %h0; not %w0; movslq %k0, %q0" : "+Q"(x));
    SHOW(x);
    __asm__("mov %1, %0; add %2, %0; add %1, %0" : "=&r"(low) : "r"(x), "r"(high) : "cc");
    SHOW(low);
    /* The arguments arrive in a cycle. */
    __asm__("lea (%1,%2,2), %0; lea (%0,%3,4), %0; lea (%0,%4,8), %0"
            : "=&a"(low) : "S"(x), "d"(high), "c"(seed), "D"(5L));
    SHOW(low);
    register long r12 __asm__("r12") = 9;
    __asm__("lea 1(%%r12), %0; twice %0" : "=r"(low) : "r"(r12) : "cc");
    SHOW(low);
    __asm__("{lea 2(%1), %0|lea %0, [%1 + 2]}" : "=r,r"(low) : "r,q"(x));
    SHOW(low);
}

static void many_operands(void) {
    uint64_t v[12];
    for (int i = 0; i < 12; i++) v[i] = seed >> i;
    __asm__("add %1, %0; add %2, %1; add %3, %2; add %4, %3; add %5, %4; add %6, %5;"
            "add %7, %6; add %8, %7; add %9, %8; add %10, %9; add %11, %10; not %11"
            : "+r"(v[0]), "+r"(v[1]), "+r"(v[2]), "+r"(v[3]), "+r"(v[4]), "+r"(v[5]), "+r"(v[6]), "+r"(v[7]),
              "+r"(v[8]), "+r"(v[9]), "+r"(v[10]), "+r"(v[11]) : : "cc");
    for (int i = 0; i < 12; i++) SHOW(v[i]);
}

/* There are more operands than the clobbers leave registers, so most of them must be in memory. */
static void few_registers(void) {
    uint64_t a = seed, b = seed >> 3, c = seed >> 5, d = seed >> 7, sum, difference, last;
    struct { uint8_t byte, next; uint16_t half; uint32_t word; } parts = {1, 2, 3, 4};
    __asm__("mov %7, %%rax; add %8, %%rax; mov %%rax, %0; sub %9, %%rax; mov %%rax, %1; xor %10, %%rax;"
            "mov %%al, %2; mov %%ax, %3; mov %%eax, %4; add %11, %5; mov %7, %%rdx; mov %%rdx, %6"
            : "=&g"(sum), "=&rm"(difference), "=&qm"(parts.byte), "=&g"(parts.half), "=&g"(parts.word), "+&r"(d), "=g"(last)
            : "g"(a), "rm"(b), "g"(c), "g"(9L), "r"(a ^ c)
            : "rax", "rdx", "rcx", "rsi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "cc");
    SHOW(sum), SHOW(difference), SHOW(d), SHOW(last);
    SHOW(parts.byte), SHOW(parts.next), SHOW(parts.half), SHOW(parts.word);
}

static void clobbers(void) {
    uint64_t a = seed, b = seed * 3, c = seed * 5, d = seed * 7;
    double e = seed;
    __asm__ volatile("xor %%ebx, %%ebx; xor %%r12d, %%r12d; xor %%r13d, %%r13d; xor %%r15d, %%r15d; pxor %%xmm1, %%xmm1"
                     : : : "rbx", "r12", "r13", "r15", "xmm1", "cc");
    SHOW(a), SHOW(b), SHOW(c), SHOW(d), SHOW(e / 4);
}

static void memory(void) {
    struct { long first, second; } pair = {1, 2};
    long counter = 5, old = 3, sum;
    __asm__ volatile("lock xadd %0, %1" : "+r"(old), "+m"(counter) : : "cc");
    SHOW(old), SHOW(counter);
    __asm__("mov %1, %0; add %H1, %0" : "=&r"(sum) : "m"(pair) : "cc");
    SHOW(sum);
    __asm__("incq %0" : "+rm"(counter) : : "cc");
    __asm__("movq %1, %0" : "=g"(old) : "e"(-77L));
    __asm__("" : "=rm"(sum) : "0"(old));
    SHOW(counter), SHOW(old), SHOW(sum);
    char text[8] = "", *to = text;
    const char *from = "copied";
    long count = 7;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    printf("%s %d %ld\n", text, (int)(to - text), count);
    __asm__("mov %a1, %0" : "=r"(sum) : "r"(&pair.second) : "memory");
    SHOW(sum);
}

static void immediates(void) {
    static long array[3] = {10, 20, 30};
    uint64_t x = seed, y;
    __asm__("shl %1, %0; add %2, %0; lea %c3(%0), %0; add $%n3, %0; xor %4, %0"
            : "+r"(x) : "J"(5), "i"(-3), "n"(100), "ri"(0x1234L) : "cc");
    SHOW(x);
    __asm__("movabs %1, %0" : "=r"(y) : "n"(0xfedcba9876543210));
    SHOW(y);
    __asm__("mov %c1(%%rip), %0" : "=r"(y) : "i"(&array[2]) : "memory");
    SHOW(y);
    __asm__("xor %k0, %k0\nagain%=: add $3, %0; cmp $10, %0; jb again%=" : "=r"(y) : : "cc");
    SHOW(y);
}

static void conditions(void) {
    for (uint64_t addend = 0; addend < 3; addend++) {
        uint64_t sum = -2;
        _Bool carry;
        int zero;
        char sign;
        __asm__("add %4, %0" : "+r"(sum), "=@ccc"(carry), "=@ccz"(zero), "=@ccs"(sign) : "r"(addend));
        SHOW(sum), SHOW(carry), SHOW(zero), SHOW(sign);
    }
}

static void floats(void) {
    typedef int Lanes __attribute__((vector_size(16)));
    double root, x = (seed & 15) + 1;
    float single = 1.5f;
    Lanes lanes = {1, 2, 3, 4}, other = {10, 20, 30, 40};
    __asm__("sqrtsd %2, %0; addss %1, %1" : "=&x"(root), "+x"(single) : "x"(x));
    __asm__("paddd %1, %0; pshufd $27, %0, %0" : "+x"(lanes) : "xm"(other));
    printf("%g %g %d %d %d %d\n", root, single, lanes[0], lanes[1], lanes[2], lanes[3]);

    /* More rounds than the x87 has registers, so that a value left on its stack would show. */
    for (int round = 0; round < 10; round++) {
        long double scaled, sine, cosine, sum, wide = x + round;
        int whole;
        __asm__("fsqrt" : "=t"(root) : "0"(x));
        __asm__("fyl2x" : "=t"(scaled) : "0"(wide), "u"(3.0L) : "st(1)");
        __asm__("fsincos" : "=t"(cosine), "=u"(sine) : "0"(wide));
        __asm__("fadd %2, %0" : "=t"(sum) : "0"(wide), "f"(scaled));
        __asm__("fistpl %0" : "=m"(whole) : "t"(sum) : "st");
        printf("%g %Lg %Lg %Lg %Lg %d\n", root, scaled, sine, cosine, sum, whole);
    }
}

static int jumps(int x) {
    int doubled;
    __asm__ goto("lea (%q1,%q1), %0; test %1, %1; js %l[negative]; jz %l[zero]"
                 : "=&r"(doubled) : "r"(x) : "cc" : negative, zero);
    return doubled;
negative:
#if defined __clang__ && __clang_major__ < 16
    /* Older versions give outputs only to the path that falls through. */
    doubled = 2 * x;
#endif
    return doubled - 100;
zero:
    return 1000;
}

int main(void) {
    registers(), many_operands(), few_registers(), clobbers(), memory(), immediates(), conditions(), floats();
    printf("%d %d %d\n", jumps(4), jumps(-4), jumps(0));
    printf("%ld %ld\n", local_function(2), table.function(table.number));
    return 0;
}
