#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cordon {

enum class Effect : std::uint8_t { allow, deny, guard, ask };
enum class Action : std::uint8_t {
    read,
    write,
    connect,
    listen,
    socket,
    env,
    git_config,
    keychain,
    secret,
    bypass
};
enum class Resource : std::uint8_t { time, memory, processes };
enum class System : std::uint8_t { linux_, macos, windows };
/// `builtin` holds the rules that Cordon adds to protect its own inputs.
enum class Layer : std::uint8_t { organisation, builtin, user, project, command_line };

/// The words for an enumeration's values, in order.
template <class Enum>
inline constexpr auto words = nullptr;
template <>
inline constexpr auto words<Effect> = std::to_array<std::string_view>({"allow", "deny", "guard",
                                                                       "ask"});
template <>
inline constexpr auto words<Action> = std::to_array<std::string_view>({"read", "write", "connect",
                                                                       "listen", "socket", "env",
                                                                       "git-config", "keychain",
                                                                       "secret", "bypass"});
template <>
inline constexpr auto words<Resource> = std::to_array<std::string_view>({"time", "memory",
                                                                         "processes"});
template <>
inline constexpr auto words<System> = std::to_array<std::string_view>({"linux", "macos",
                                                                       "windows"});
template <>
inline constexpr auto words<Layer> =
    std::to_array<std::string_view>({"organisation", "builtin", "user", "project", "command line"});

template <class Enum>
std::string word_for(Enum value) {
    return std::string(words<Enum>.at(static_cast<std::size_t>(value)));
}

template <class Enum>
std::optional<Enum> from_word(std::string_view word) {
    for (std::size_t i = 0; i < words<Enum>.size(); ++i) {
        if (words<Enum>[i] == word) return static_cast<Enum>(i);
    }
    return std::nullopt;
}

constexpr bool grants(Effect effect) { return effect == Effect::allow || effect == Effect::ask; }

constexpr bool takes_paths(Action action) {
    return action == Action::read || action == Action::write || action == Action::socket;
}

constexpr bool takes_targets(Action action) {
    return action != Action::keychain && action != Action::bypass;
}

/// Whether a rule has a say in an access: writing grants reading, and hiding forbids writing.
constexpr bool bears_on(Effect effect, Action ruled, Action accessed) {
    return ruled == accessed ||
           (grants(effect) ? ruled == Action::write && accessed == Action::read
                           : ruled == Action::read && accessed == Action::write);
}

} // namespace cordon
