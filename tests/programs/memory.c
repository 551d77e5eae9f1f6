/* Loads and stores: addresses that wrap or overflow, values that go stale, and copies of every small size. */
#include <sys/mman.h>
#include "test.h"

static u32 table[512];

static void narrow_indices(void) {
    EACH(i, table) table[i] = (u32)i * 7;
    u8 byte = OPAQUE(200);
    u32 word = OPAQUE(0xfffffffeu), top = OPAQUE(0x40000001u);
    note(table[(u8)(byte + 100)]), note(table[(u8)(byte << 1)]), note((table + 256)[(i8)byte]);
    note(table[word + 5]), note(table[top << 2]), note(table[top * 4 + 1]), note((table + 8)[(i32)word]);
    table[word + 9] = 1;
    note(table[7]), note((u64)(&table[word + 3] - table)), note((u64)(word + 4) * 8 + 16);
}

typedef u128 UnalignedWide __attribute__((aligned(1), may_alias));

/* The base lies 2 GiB before the data, so the displacement is at the limit of 32 bits. */
static void far_offsets(void) {
    char *base = mmap(NULL, (1ul << 31) + 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED || mprotect(base + (1ul << 31) - 4096, 8192, PROT_READ | PROT_WRITE))
        abort();
    *(UnalignedWide *)(base + 0x7ffffffc) = (u128)edges[25] << 64 | edges[26];
    note_wide(*(UnalignedWide *)(OPAQUE(base) + 0x7ffffff9));
    note((OPAQUE(base) + 0x7ffffff0)[0x12]), note((OPAQUE(base) + 0x40000000)[0x40000001]);
    note(OPAQUE(base + (1ul << 31) + 4096)[-4096]);
}

NOINLINE static u32 load_once(u32 *cell, u32 *alias, u32 limit) {
    _Bool small = *cell < limit;
    u32 first = small ? 1 : 2;
    *alias = 1000;
    u32 second = small ? 10 : 20;
    if (small)
        note(0);
    return first + second;
}

NOINLINE static u32 load_before_store(u32 *cell, u32 *alias, u32 x) {
    u32 old = *cell;
    *alias = x;
    return old + x;
}

NOINLINE static u32 store_between(u32 *cell, u8 *unknown) {
    *cell = 0x11223344;
    unknown[1] = 0xff;
    return *cell;
}

NOINLINE static void add_stale(u32 *cell, u32 *alias) {
    u32 old = *cell;
    *alias = 50;
    *cell = old + 1;
}

typedef struct Node { struct Node *next; u32 value; } Node;

NOINLINE static u32 reload_in_loop(Node **head, Node **alias) {
    u32 sum = 0;
    while (*head) {
        sum = sum * 10 + (*head)->value;
        *alias = (*head)->next;
    }
    return sum;
}

static u32 *leaked;
NOINLINE static void write_leaked(void) { ++*leaked; }

static void stale_values(void) {
    u32 cell = 5, *same = OPAQUE(&cell);
    note(load_once(&cell, same, 6)), note(load_before_store(&cell, same, 3)), note(store_between(&cell, (u8 *)same));
    add_stale(&cell, same), note(cell);
    Node c = {NULL, 3}, b = {&c, 2}, a = {&b, 1}, *head = &a;
    note(reload_in_loop(&head, OPAQUE(&head)));
    u32 local = 1;
    leaked = &local, local = 2, write_leaked(), note(local);
    u32 left = 1, right = 2, *either = OPAQUE(1) ? &left : &right;
    *either = 9, note(left * 10 + right);
}

static void type_punning(void) {
    union { u64 whole; double real; u32 words[2]; float halves[2]; u16 shorts[4]; i8 bytes[8]; } u;
    u.whole = edges[25], note(u.words[1]), note(u.bytes[0]), note_float(u.real);
    u.shorts[1] = (u16)edges[26], note(u.whole), note_float(u.halves[0]);
    u.halves[1] = 1.5f, u.bytes[OPAQUE(2)] = -1, note(u.whole);
    struct { u32 a : 3; i32 b : 7; u32 c : 22; u16 d : 9; } fields = {5, -20, 77777, 300};
    fields.b += (i32)edges[4], fields.d ^= (u16)edges[8];
    note(fields.a), note(fields.b), note(fields.c), note(fields.d);
    struct __attribute__((packed)) { u8 tag; u64 wide; u16 tail; } packed = {1, edges[26], 3}, copy = packed;
    copy.wide += copy.tail, note(copy.wide), note(packed.wide);
}

#define COPY(size) ({                                           \
    u8 to[160], from[160];                                      \
    EACH(i, to) to[i] = (u8)i, from[i] = (u8)(i * 3 + 1);       \
    memcpy(to + 1, from + 3, size);                             \
    memmove(to + 4, to + 1, size), memmove(to, to + 2, size);   \
    memset(from + 5, (int)edges[7], 1 + size);                      \
    EACH(i, to) note(to[i] << 8 | from[i]);                     \
})

static void copies(void) {
    COPY(0), COPY(1), COPY(3), COPY(7), COPY(8), COPY(9), COPY(15), COPY(16), COPY(17), COPY(31), COPY(33);
    COPY(64), COPY(65), COPY(129), COPY(edges[5]);
}

static const char *const names[] = {"zero", "one", "two" + 1};
static struct { u8 tag; u32 *inside; void (*function)(void); double real; } record = {7, &table[3], write_leaked, 2.5};
static Node ring[2] = {{&ring[1], 4}, {&ring[0], 6}};
static _Alignas(256) u8 aligned[3] = {1};
static u64 zeroed[10000];

static void initial_data(void) {
    EACH(i, names) note(strlen(names[OPAQUE(i)]));
    __auto_type r = OPAQUE(&record);
    note(r->tag), note((u64)(r->inside - table)), note(r->function == write_leaked), note_float(r->real);
    note(OPAQUE(&ring[0])->next->next->value), note(OPAQUE((u64)aligned) % 256), note(zeroed[OPAQUE(9999)]++);
    static size_t (*volatile imported)(const char *) = strlen;
    note(imported == strlen), note(imported("four"));
}

int main(void) {
    RUN(narrow_indices);
    RUN(far_offsets);
    RUN(stale_values);
    RUN(type_punning);
    RUN(copies);
    RUN(initial_data);
    return 0;
}
