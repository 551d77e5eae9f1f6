// Built by g++. It knows nlohmann-json's exceptions only as standard ones.
#include <stdexcept>

const char *peer_attempt(void (*action)(const char *), const char *text, void (*on_error)(const std::exception &)) {
    try {
        action(text);
        return "accepted";
    } catch (const std::exception &error) {
        on_error(error);
        return "refused";
    }
}

void peer_check_port(long port) {
    if (port > 65535)
        throw std::range_error("no such port");
}
