// Coroutines: values that live across suspensions, exceptions, and transfers that must not grow the stack.
#include <coroutine>
#include <cstdio>

struct Task {
    struct promise_type;
    using Handle = std::coroutine_handle<promise_type>;
    struct promise_type {
        long value = 0;
        std::coroutine_handle<> waiting = std::noop_coroutine();
        struct Finish : std::suspend_always {
            std::coroutine_handle<> await_suspend(Handle done) noexcept { return done.promise().waiting; }
        };
        Task get_return_object() { return {Handle::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        Finish final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(long next) { return value = next, std::suspend_always{}; }
        void return_value(long last) { value = last; }
        void unhandled_exception() { value = -1; }
    };
    Handle handle;
    ~Task() { handle.destroy(); }
    bool await_ready() { return false; }
    Handle await_suspend(std::coroutine_handle<> waiting) { return handle.promise().waiting = waiting, handle; }
    long await_resume() { return handle.promise().value; }
    long next() { return handle.resume(), await_resume(); }
};

Task fibonacci() {
    struct Local {
        ~Local() { std::puts("destroyed while suspended"); }
    } local;
    for (long a = 0, b = 1;; b += a, a = b - a)
        co_yield a;
}

Task checked(long number) {
    if (number % 100000 == 7)
        throw number;
    co_return number;
}

Task total(long count) {
    long sum = 0;
    for (long number = 0; number < count; number++)
        sum += co_await checked(number);
    co_return sum;
}

int main() {
    Task numbers = fibonacci();
    for (int count = 0; count < 10; count++)
        std::printf("%ld ", numbers.next());
    std::printf("%ld\n", total(500000).next());
}
