// A program on nlohmann-json whose exceptions g++'s code catches, and whose parser g++'s exceptions pass through.
#include <cstdio>
#include <cstdlib>
#include <iomanip>
#include <sstream>

#include <nlohmann/json.hpp>

using nlohmann::json;

const char *peer_attempt(void (*action)(const char *), const char *text, void (*on_error)(const std::exception &));
void peer_check_port(long port);

#define CHECK(...) ((__VA_ARGS__) ? void() : (std::printf("line %d is false\n", __LINE__), std::exit(1)))

struct Server {
    std::string host;
    int port;
    std::vector<double> weights;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Server, host, port, weights)

static Server read_server(const char *text) {
    return json::parse(text, [](int, json::parse_event_t, json &value) {
        if (value.is_number_integer())
            peer_check_port(value.get<long>());
        return true;
    });
}

// The number of the library's exception, -1 for another, or 0 for none.
static int error_of(const char *text) {
    static int id;
    id = 0;
    std::string outcome = peer_attempt([](const char *text) { read_server(text); }, text, [](const std::exception &error) {
        auto own = dynamic_cast<const json::exception *>(&error);
        id = own ? own->id : -1;
    });
    CHECK(outcome == (id ? "refused" : "accepted"));
    return id;
}

int main() {
    const char *good = R"({"port": 80, "host": "caf\u00e9", "weights": [0.1, -2e300, 3]})";
    const json server = read_server(good);
    CHECK(server.dump() == R"({"host":"café","port":80,"weights":[0.1,-2e+300,3.0]})");
    CHECK(json::from_msgpack(json::to_msgpack(server)) == server);

    json changed = server;
    changed["weights"].erase(1);
    changed["backup"] = {{"host", nullptr}, {"tries", {1, 2}}};
    CHECK(server.patch(json::diff(server, changed)) == changed && changed.flatten().size() == 7);
    std::ostringstream stream;
    stream << std::setw(1) << changed["backup"];
    CHECK(stream.str() == "{\n \"host\": null,\n \"tries\": [\n  1,\n  2\n ]\n}");

    CHECK(error_of(good) == 0);
    CHECK(error_of(R"({"port": 80, "host": [)") == 101);
    CHECK(error_of(R"({"port": "80", "host": "", "weights": []})") == 302);
    CHECK(error_of(R"({"port": 80})") == 403);
    CHECK(error_of(R"({"list": [[{"port": 70000}]]})") == -1);
    try {
        read_server(R"({"host": "a long enough name to be on the heap", "port": 65536})");
        CHECK(false);
    } catch (const std::range_error &error) {
        CHECK(error.what() == std::string("no such port"));
    }
    std::puts("all checks hold");
}
