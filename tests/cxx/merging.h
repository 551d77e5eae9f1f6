// What both halves of `merging` define, so that the linker must choose.
#include <cstdio>

inline int constructions = 0;
inline char text[] = "only one copy";

struct Counted {
    int number;
    Counted(int number) : number(number) { constructions++; }
    ~Counted() { std::printf("~Counted %d\n", number); }
};

inline Counted shared_object(1);
inline thread_local Counted per_thread(2);
template <class T> struct Holder { static Counted member; };
template <class T> Counted Holder<T>::member(sizeof(T));

inline int next_ticket() {
    static Counted once(3);
    static int ticket;
    return ++ticket;
}

[[gnu::noinline]] inline const char *name_of(int number) {
    switch (number) {
    case 0: return "zero";
    case 1: return "one";
    case 2: return "two";
    case 3: return "three";
    case 4: return "four";
    default: return "many";
    }
}

// Its table is in one group, and the labels in it are in another.
inline int through_labels(int which) {
    static void *const labels[] = {&&first, &&second};
    goto *labels[which];
first:
    return 10;
second:
    return 20;
}

struct Shape {
    virtual ~Shape() {}
    virtual int corners() const { return 0; }
};

// With an explicit instantiation, the variants of a constructor share a group that is named after none of them.
template <int N> struct Polygon : Shape {
    int sides;
    [[gnu::noinline]] Polygon() : sides(N) {}
    [[gnu::noinline]] ~Polygon() { std::printf("~Polygon %d\n", sides); }
    int corners() const override { return sides; }
};
template struct Polygon<3>;

struct Addresses {
    const void *object, *member, *thread, *text;
};

Addresses peer_addresses();
int peer_ticket();
Shape *peer_shape();
