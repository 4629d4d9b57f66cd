#pragma once

#include "cordon/bound.hpp"
#include "support/json.hpp"

#include <cstdio>

namespace cordon {

inline std::string read_standard_input() {
    std::string text;
    std::array<char, 16384> chunk{};
    while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), stdin))
        text.append(chunk.data(), count);
    return text;
}

inline void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }
inline void print_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }
inline void print_json(const Json& value) { print(json_text(value, 2) + "\n"); }

inline Json to_json(const Origin& origin) {
    return {{"rule", origin.place()},
            {"layer", word_for(origin.layer)},
            {"statement", origin.statement}};
}

} // namespace cordon
