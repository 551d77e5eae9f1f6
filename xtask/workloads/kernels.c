/* Classic loop kernels, each a function that the compiler sees without its arguments.
 *
 * The first argument is the percentage of the work to do, and a second one names the only kernel to run. */
#include "workload.h"

#define KERNEL __attribute__((noinline))

enum { SIDE = 96, LENGTH = SIDE * SIDE };

static double reals[3][LENGTH];
static int integers[3][LENGTH];
static unsigned char bytes[2][LENGTH];

KERNEL void daxpy(int n, double scale, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        y[i] += scale * x[i];
}

KERNEL long dot_product(int n, const int *x, const int *y) {
    long sum = 0;
    for (int i = 0; i < n; i++)
        sum += (long)x[i] * y[i];
    return sum;
}

KERNEL void multiply_matrices(int n, const int *a, const int *b, int *product) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            int sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[row * n + k] * b[k * n + column];
            product[row * n + column] = sum;
        }
}

KERNEL void transpose(int n, const int *from, int *to) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++)
            to[column * n + row] = from[row * n + column];
}

KERNEL void jacobi(int n, const double *from, double *to) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            to[y * n + x] = (from[y * n + x - 1] + from[y * n + x + 1] + from[(y - 1) * n + x] + from[(y + 1) * n + x]) / 4;
}

KERNEL void blur(int n, const unsigned char *from, unsigned char *to) {
    static const int weights[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            int sum = 0;
            for (int dy = 0; dy < 3; dy++)
                for (int dx = 0; dx < 3; dx++)
                    sum += weights[dy][dx] * from[(y + dy - 1) * n + x + dx - 1];
            to[y * n + x] = (unsigned char)(sum / 16);
        }
}

/* Multiplies points of four coordinates by one matrix, through a small local array. */
KERNEL void transform_points(int n, const double *matrix, const double *from, double *to) {
    for (int point = 0; point < n; point += 4) {
        double result[4];
        for (int row = 0; row < 4; row++) {
            result[row] = 0;
            for (int column = 0; column < 4; column++)
                result[row] += matrix[row * 4 + column] * from[point + column];
        }
        for (int row = 0; row < 4; row++)
            to[point + row] = result[row];
    }
}

KERNEL uint32_t crc32_by_bits(size_t size, const unsigned char *data) {
    uint32_t crc = ~0u;
    for (size_t i = 0; i < size; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (0xedb88320u & -(crc & 1));
    }
    return ~crc;
}

KERNEL int sieve(int n, unsigned char *is_prime) {
    int count = 0;
    for (int i = 0; i < n; i++)
        is_prime[i] = 1;
    for (int i = 2; i < n; i++)
        if (is_prime[i]) {
            count++;
            for (int multiple = 2 * i; multiple < n; multiple += i)
                is_prime[multiple] = 0;
        }
    return count;
}

KERNEL void histogram(size_t size, const unsigned char *data, int *counts) {
    for (int i = 0; i < 256; i++)
        counts[i] = 0;
    for (size_t i = 0; i < size; i++)
        counts[data[i]]++;
}

KERNEL void prefix_sums(int n, const int *from, int *to) {
    for (int i = 0; i < n; i++)
        to[i] = i == 0 ? from[0] : to[i - 1] + from[i];
}

KERNEL void insertion_sort(int n, const int *from, int *to) {
    for (int i = 0; i < n; i++)
        to[i] = from[i];
    for (int i = 1; i < n; i++) {
        int key = to[i], j = i;
        for (; j > 0 && to[j - 1] > key; j--)
            to[j] = to[j - 1];
        to[j] = key;
    }
}

KERNEL int edit_distance(int n, const unsigned char *a, const unsigned char *b, int *row) {
    for (int j = 0; j <= n; j++)
        row[j] = j;
    for (int i = 1; i <= n; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= n; j++) {
            int best = diagonal + (a[i - 1] != b[j - 1]);
            diagonal = row[j];
            best = diagonal + 1 < best ? diagonal + 1 : best;
            row[j] = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
        }
    }
    return row[n];
}

KERNEL void shortest_paths(int n, const int *edges, int *distance) {
    memcpy(distance, edges, sizeof *edges * n * n);
    for (int via = 0; via < n; via++)
        for (int from = 0; from < n; from++)
            for (int to = 0; to < n; to++) {
                int detour = distance[from * n + via] + distance[via * n + to];
                if (detour < distance[from * n + to])
                    distance[from * n + to] = detour;
            }
}

/* The flags are the same in every iteration. */
KERNEL void mix(int n, int flags, const int *from, int *to) {
    for (int i = 0; i < n; i++) {
        int sample = from[i];
        if (flags & 1)
            sample = sample * 3 / 4;
        if (flags & 2)
            to[i] += sample;
        else
            to[i] = sample;
    }
}

/* Indexes as a safe language does. */
KERNEL long checked_sum(size_t first, size_t end, size_t size, const int *data) {
    long sum = 0;
    for (size_t i = first; i < end; i++) {
        if (i >= size)
            abort();
        sum += data[i];
    }
    return sum;
}

/* Sums into memory, as code with a state record does. */
struct moments {
    double sum, squares;
};

KERNEL void add_moments(int n, const double *restrict x, struct moments *restrict moments) {
    for (int i = 0; i < n; i++) {
        moments->sum += x[i];
        moments->squares += x[i] * x[i];
    }
}

/* A generic routine that has only one comparison in this program. */
static void sort_by(int *items, int n, int (*is_less)(int, int)) {
    while (n > 1) {
        int pivot = items[n / 2], low = -1, high = n;
        for (;;) {
            while (is_less(items[++low], pivot)) {}
            while (is_less(pivot, items[--high])) {}
            if (low >= high)
                break;
            int first = items[low];
            items[low] = items[high];
            items[high] = first;
        }
        sort_by(items, low, is_less);
        items += high + 1;
        n -= high + 1;
    }
}

static int ascending(int a, int b) { return a < b; }

KERNEL void quicksort(int n, const int *from, int *to) {
    for (int i = 0; i < n; i++)
        to[i] = from[i];
    sort_by(to, n, ascending);
}

KERNEL int mandelbrot(int side, int limit) {
    int total = 0;
    for (int row = 0; row < side; row++)
        for (int column = 0; column < side; column++) {
            double x = 0, y = 0, cx = 3.0 * column / side - 2, cy = 2.0 * row / side - 1;
            for (int i = 0; i < limit && x * x + y * y < 4; i++, total++) {
                double next = x * x - y * y + cx;
                y = 2 * x * y + cy;
                x = next;
            }
        }
    return total;
}

KERNEL uint32_t interpret(const unsigned char *code) {
    for (uint32_t a = 1, b = 2;;)
        switch (*code++) {
        case 0: return a ^ b;
        case 1: a += b; break;
        case 2: b ^= a >> 3; break;
        case 3: a *= 9; break;
        case 4: b -= a; break;
        case 5: a = a << 7 | a >> 25; break;
        case 6: b += *code; break;
        default: a = ~a;
        }
}

static const char *only_kernel;
static size_t percent;

/* Gives the arrays their contents, and says how often a kernel is to run. */
static size_t begin(const char *name, size_t rounds) {
    if (only_kernel && strcmp(only_kernel, name) != 0)
        return 0;
    random_state = 1;
    for (int i = 0; i < LENGTH; i++) {
        for (int array = 0; array < 3; array++) {
            integers[array][i] = (int)random_below(1000);
            reals[array][i] = integers[array][i] / 8.0;
        }
        bytes[0][i] = (unsigned char)random_below(256);
        bytes[1][i] = i == LENGTH - 1 ? 0 : i < 24 ? 1 + random_below(7) : bytes[1][i - 24];
    }
    return 1 + rounds * percent / 100;
}

static void finish(const char *name, uint64_t sum) {
    sum = checksum(checksum(checksum(sum, reals, sizeof reals), integers, sizeof integers), bytes, sizeof bytes);
    printf("%-18s %016llx\n", name, (unsigned long long)sum);
}

/* The rounds give each kernel about the same time in LLVM's build. The barrier keeps them from being merged. */
#define RUN(name, rounds, statement) \
    for (uint64_t sum = 0, left = begin(#name, rounds); left > 0;) { \
        statement; \
        __atomic_signal_fence(__ATOMIC_SEQ_CST); \
        if (--left == 0) \
            finish(#name, sum); \
    }

int main(int argc, char **argv) {
    percent = percent_argument(argc, argv);
    only_kernel = argc > 2 ? argv[2] : NULL;
    RUN(daxpy, 50000, daxpy(LENGTH, 0.5, reals[0], reals[1]))
    RUN(dot_product, 50000, sum += dot_product(LENGTH, integers[0], integers[1]))
    RUN(multiply_matrices, 500, multiply_matrices(SIDE, integers[0], integers[1], integers[2]))
    RUN(transpose, 30000, transpose(SIDE, integers[0], integers[1]))
    RUN(jacobi, 20000, jacobi(SIDE, reals[0], reals[1]))
    RUN(blur, 30000, blur(SIDE, bytes[0], bytes[1]))
    RUN(transform_points, 20000, transform_points(LENGTH, reals[2], reals[0], reals[1]))
    RUN(crc32_by_bits, 2000, sum += crc32_by_bits(LENGTH, bytes[0]))
    RUN(sieve, 6000, sum += sieve(LENGTH, bytes[0]))
    RUN(histogram, 30000, histogram(LENGTH, bytes[0], integers[0]))
    RUN(prefix_sums, 30000, prefix_sums(LENGTH, integers[0], integers[1]))
    RUN(insertion_sort, 800, insertion_sort(1000, integers[0], integers[1]))
    RUN(edit_distance, 1000, sum += edit_distance(300, bytes[0], bytes[0] + 1000, integers[0]))
    RUN(shortest_paths, 100, shortest_paths(SIDE, integers[0], integers[1]))
    RUN(mix, 50000, mix(LENGTH, (int)(left & 3), integers[0], integers[1]))
    RUN(checked_sum, 100000, sum += checked_sum(left & 7, LENGTH - 1, LENGTH, integers[0]))
    RUN(add_moments, 10000, struct moments all = {0}; add_moments(LENGTH, reals[0], &all); sum += all.squares)
    RUN(quicksort, 10000, quicksort(1000, integers[0], integers[1]))
    RUN(mandelbrot, 100, sum += mandelbrot(SIDE, 100 + (int)(left & 1)))
    RUN(interpret, 6000, sum += interpret(bytes[1]))
    return 0;
}
