// A shop's back office, on nlohmann-json and the standard containers, algorithms and strings.
//
// It takes one optional argument, the percentage of the full work to do, and prints a checksum for each step.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <queue>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include <nlohmann/json.hpp>

using nlohmann::json;

namespace {

std::mt19937 engine(2718);

uint32_t below(uint32_t limit) { return uint32_t(uint64_t(engine()) * limit >> 32); }

// Favours small numbers, as the popularity of words and products does.
uint32_t skewed(uint32_t limit) { return below(1 + below(1 + below(limit))); }

class Checksum {
    uint64_t sum = 0;

public:
    void add(uint64_t number) { sum = (sum ^ number ^ (sum >> 29)) * 0x9e3779b97f4a7c15u; }
    void add(std::string_view text) { add(std::hash<std::string_view>{}(text)); }
    void print(const char *step) const { std::printf("%-10s %016llx\n", step, (unsigned long long)sum); }
};

struct Line {
    std::string product;
    int quantity;
    int64_t cents;
};

struct Order {
    uint32_t id;
    std::string customer, note;
    bool express;
    std::vector<Line> lines;
    std::vector<std::string> tags;

    int64_t total() const {
        auto add = [](int64_t sum, const Line &line) { return sum + line.quantity * line.cents; };
        return std::accumulate(lines.begin(), lines.end(), int64_t(0), add);
    }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Line, product, quantity, cents)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, id, customer, note, express, lines, tags)

std::vector<Order> make_orders(size_t count) {
    const std::string_view syllables[] = {"a",  "in", "th", "er", "on", "re",  "an",  "at",
                                          "le", "ve", "co", "de", "ra", "ing", "pro", "zé"};
    std::vector<std::string> words(3000);
    for (auto &word : words)
        for (uint32_t left = 2 + below(4); left > 0; left--)
            word += syllables[below(std::size(syllables))];
    auto word = [&]() -> const std::string & { return words[skewed(words.size())]; };

    std::vector<Order> orders;
    for (uint32_t id = 0; id < count; id++) {
        Order order{id, word() + "-" + std::to_string(below(4)), "", below(5) == 0, {}, {}};
        for (uint32_t left = 3 + below(12); left > 0; left--)
            order.note += word() + (below(20) ? " " : " \"!\"\n");
        for (uint32_t left = 1 + below(5); left > 0; left--)
            order.lines.push_back({word(), int(1 + skewed(20)), 99 + skewed(50000)});
        std::generate_n(std::back_inserter(order.tags), below(4), word);
        orders.push_back(std::move(order));
    }
    return orders;
}

// Through text and through a binary format, and back.
void convert(const std::vector<Order> &orders, Checksum &sum) {
    json document = orders;
    for (auto &order : document)
        order["weight"] = order["lines"].size() * 0.37 + order["id"].get<int>() / 7.0;
    const std::string text = document.dump(1);
    const json parsed = json::parse(text);
    sum.add(text);
    sum.add(parsed == document);
    for (const Order &order : json::from_cbor(json::to_cbor(parsed)).get<std::vector<Order>>())
        sum.add(order.total());
}

// A few of the requests are damaged, and so throw.
void edit(const std::vector<Order> &orders, Checksum &sum) {
    for (size_t index = 0; index < orders.size(); index += 4) {
        json order = orders[index];
        std::string request = R"({"express": null, "address": {"floor": )" + std::to_string(below(30)) + "}}";
        if (below(50) == 0)
            request.pop_back();
        try {
            order.merge_patch(json::parse(request));
            const json flat = order.flatten();
            for (const auto &[path, value] : flat.items())
                sum.add(path.size() + value.is_number());
            sum.add(order.at(json::json_pointer("/address/floor")).get<int>());
        } catch (const json::exception &error) {
            sum.add(error.id);
        }
    }
}

void index_notes(const std::vector<Order> &orders, Checksum &sum) {
    std::unordered_map<std::string, std::vector<uint32_t>> postings;
    for (const Order &order : orders)
        for (std::string_view rest = order.note; !rest.empty();) {
            auto end = std::find_if(rest.begin(), rest.end(), [](char c) { return c == ' ' || c == '\n'; });
            std::string word(rest.begin(), end);
            rest.remove_prefix(std::min(rest.size(), word.size() + 1));
            std::transform(word.begin(), word.end(), word.begin(), [](char c) { return c == 'a' ? 'e' : c; });
            auto &ids = postings[word];
            if (ids.empty() || ids.back() != order.id)
                ids.push_back(order.id);
        }
    std::vector<std::pair<std::string, std::vector<uint32_t>>> ranked(postings.begin(), postings.end());
    std::sort(ranked.begin(), ranked.end(), [](const auto &a, const auto &b) {
        return std::make_pair(b.second.size(), std::string_view(a.first)) <
               std::make_pair(a.second.size(), std::string_view(b.first));
    });
    for (int query = 0; query < 3000; query++) {
        const auto &first = ranked[skewed(ranked.size())].second, &second = ranked[skewed(ranked.size())].second;
        std::vector<uint32_t> both;
        std::set_intersection(first.begin(), first.end(), second.begin(), second.end(), std::back_inserter(both));
        sum.add(both.size());
    }
}

void report(std::vector<Order> orders, Checksum &sum) {
    std::map<std::string, int64_t> spent;
    std::set<std::pair<int64_t, std::string_view>> prices;
    std::stable_sort(orders.begin(), orders.end(), [](auto &a, auto &b) { return a.total() > b.total(); });
    for (const Order &order : orders) {
        spent[order.customer] += order.total();
        for (const Line &line : order.lines)
            prices.emplace(line.cents, line.product);
    }
    for (const auto &[customer, cents] : spent)
        if (auto dearer = prices.lower_bound({cents / 8, customer}); dearer != prices.end())
            sum.add(dearer->second);
}

struct Discount {
    virtual ~Discount() = default;
    virtual std::optional<int64_t> of(const Order &order) const = 0;
};

struct Bulk : Discount {
    int least;
    explicit Bulk(int least) : least(least) {}
    std::optional<int64_t> of(const Order &order) const override {
        auto line = std::find_if(order.lines.begin(), order.lines.end(), [&](auto &it) { return it.quantity >= least; });
        return line == order.lines.end() ? std::nullopt : std::optional(line->cents / 2);
    }
};

struct Conditional : Discount {
    std::function<bool(const Order &)> applies;
    explicit Conditional(std::function<bool(const Order &)> applies) : applies(std::move(applies)) {}
    std::optional<int64_t> of(const Order &order) const override {
        return applies(order) ? std::optional(order.total() / 20) : std::nullopt;
    }
};

// Orders arrive, wait for a packer, and leave.
void simulate(const std::vector<Order> &orders, Checksum &sum) {
    std::vector<std::unique_ptr<Discount>> discounts;
    for (int n = 1; n <= 4; n++) {
        discounts.push_back(std::make_unique<Bulk>(3 * n));
        discounts.push_back(std::make_unique<Conditional>([n](const Order &it) { return it.tags.size() == size_t(n); }));
    }
    struct Parcel {
        const Order *order;
        int64_t saved;
    };
    struct Event {
        uint64_t time;
        std::variant<const Order *, std::shared_ptr<Parcel>> what;
        bool operator<(const Event &other) const { return time > other.time; }
    };
    std::priority_queue<Event> events;
    for (int day = 0; day < 8; day++)
        for (const Order &order : orders)
            events.push({below(orders.size() * 80), &order});

    std::deque<std::shared_ptr<Parcel>> waiting;
    for (int idle = 3; !events.empty();) {
        const Event event = events.top();
        events.pop();
        if (auto order = std::get_if<const Order *>(&event.what)) {
            auto parcel = std::make_shared<Parcel>(Parcel{*order, 0});
            for (const auto &discount : discounts)
                parcel->saved = std::max(parcel->saved, discount->of(**order).value_or(0));
            waiting.insert((*order)->express ? waiting.begin() : waiting.end(), std::move(parcel));
        } else {
            sum.add(event.time + std::get<1>(event.what)->saved);
            idle++;
        }
        for (; idle > 0 && !waiting.empty(); idle--, waiting.pop_front())
            events.push({event.time + 9 * waiting.front()->order->lines.size(), waiting.front()});
    }
}

} // namespace

int main(int argc, char **argv) {
    const int percent = argc > 1 ? std::atoi(argv[1]) : 100;
    Checksum converted, edited, indexed, reported, simulated;
    for (int done = 0; done < percent; done += 5) {
        const std::vector<Order> orders = make_orders(1500);
        convert(orders, converted);
        edit(orders, edited);
        index_notes(orders, indexed);
        report(orders, reported);
        simulate(orders, simulated);
    }
    converted.print("convert");
    edited.print("edit");
    indexed.print("index");
    reported.print("report");
    simulated.print("simulate");
}
