// Virtual calls, thunks, member pointers and run-time types.
#include <cstdarg>
#include <cstdio>
#include <typeinfo>

struct Large {
    long words[5];
    Large(long first) : words{first, 2, 3, 4, 5} {}
    Large(const Large &other) : words{other.words[0] + 100, 6, 7, 8, other.words[4]} {}
};

struct Plain {
    long words[4];
};

struct Root {
    int root = 1;
    virtual ~Root() { std::printf("~Root of %s\n", typeid(*this).name()); }
    virtual Root *self() { return this; }
    virtual int number() const = 0;
};

struct Left : virtual Root {
    int left = 2;
    Left() { std::printf("Left sees %d\n", number()); }
    int number() const override { return left; }
};

struct Right {
    int right = 3;
    virtual ~Right() = default;
    virtual double sum(int count, ...) { return count; }
    virtual Large copy(Large large, Plain plain) { return large; }
    virtual Right *next() { return nullptr; }
    int scaled(int factor) const { return right * factor; }
    virtual int shifted(int count) const { return right << count; }
};

// `Right` is not at its start, so each of these has a thunk.
struct Both : Left, Right {
    int both = 4;
    Both *self() override { return this; }
    Both *next() override { return this; }
    int shifted(int count) const override { return both << count; }
    Large copy(Large large, Plain plain) override { return large.words[0] + plain.words[3] + both; }
    double sum(int count, ...) override;
};

double Both::sum(int count, ...) {
    va_list list;
    va_start(list, count);
    double total = both;
    while (count-- > 0) {
        total = total * 2 + va_arg(list, int);
        total += va_arg(list, double);
    }
    va_end(list);
    return total;
}

template <class T> T *hidden(T *pointer) {
    T *volatile copy = pointer;
    return copy;
}

int main() {
    Both *both = new Both;
    Right *right = hidden<Right>(both);
    Root *root = hidden<Root>(both);
    std::printf("%g\n", right->sum(10, 1, .5, 2, 1.5, 3, 2.5, 4, 3.5, 5, 4.5, 6, 5.5, 7, 6.5, 8, 7.5, 9, 8.5, 10, 9.5));
    std::printf("%ld %d %d\n", right->copy(7, {1, 2, 3, 40}).words[0], right->next() == right, root->self() == root);

    int (Right::*methods[])(int) const = {&Right::scaled, &Right::shifted, nullptr};
    for (int (Both::*method)(int) const : methods)
        std::printf("%d\n", *hidden(&method) ? (both->*method)(5) : -1);
    int Both::*fields[] = {&Both::left, &Both::right, &Both::both, nullptr};
    for (auto field : fields)
        std::printf("%d\n", *hidden(&field) ? both->*field : -1);

    Right alone;
    std::printf("%d %d %d %d\n", dynamic_cast<Right *>(root) == right, dynamic_cast<void *>(right) == both,
                dynamic_cast<Root *>(hidden(&alone)) == nullptr, typeid(*right) == typeid(Both));
    delete right;
    delete[] hidden(new Left[2]);
}
