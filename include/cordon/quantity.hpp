#pragma once

#include "cordon/error.hpp"
#include "cordon/text.hpp"
#include "cordon/vocabulary.hpp"

#include <span>

/// The values of `limit`: milliseconds, bytes or a count.
namespace cordon {
namespace detail {

struct Unit {
    std::string_view name;
    std::uint64_t size;
};

/// Largest first.
inline std::span<const Unit> units_of(Resource resource) {
    static constexpr auto time =
        std::to_array<Unit>({{"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}});
    static constexpr auto memory = std::to_array<Unit>({{"TiB", 1ULL << 40U},
                                                        {"TB", 1'000'000'000'000},
                                                        {"GiB", 1ULL << 30U},
                                                        {"GB", 1'000'000'000},
                                                        {"MiB", 1ULL << 20U},
                                                        {"MB", 1'000'000},
                                                        {"KiB", 1ULL << 10U},
                                                        {"KB", 1000},
                                                        {"B", 1}});
    static constexpr auto count = std::to_array<Unit>({{"", 1}});
    if (resource == Resource::time) return time;
    if (resource == Resource::memory) return memory;
    return count;
}

} // namespace detail

inline std::uint64_t parse_quantity(Resource resource, std::string_view text) {
    constexpr std::uint64_t largest = 1ULL << 50U;
    const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto number = parse_number<std::uint64_t>(text.substr(0, digits)).value_or(0);
    for (const detail::Unit& unit : detail::units_of(resource)) {
        if (lowercase(unit.name) != lowercase(text.substr(digits))) continue;
        if (number > 0 && number <= largest / unit.size) return number * unit.size;
    }
    constexpr std::array examples{"`90s`, `10m` or `2h`", "`512MiB` or `4GiB`", "`512`"};
    throw Error(ticked(text) + " is not a limit on " + word_for(resource),
                std::string("write a whole number above zero, as in ") +
                    examples.at(static_cast<std::size_t>(resource)));
}

inline std::string quantity_text(Resource resource, std::uint64_t value) {
    const auto units = detail::units_of(resource);
    const auto unit =
        std::ranges::find_if(units, [&](const auto& u) { return value % u.size == 0; });
    return std::to_string(value / unit->size) + std::string(unit->name);
}

} // namespace cordon
