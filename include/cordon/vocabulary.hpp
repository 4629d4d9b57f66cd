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
inline constexpr auto words<Effect> =
    std::to_array<std::string_view>({"allow", "deny", "guard", "ask"});
template <>
inline constexpr auto words<Action> =
    std::to_array<std::string_view>({"read", "write", "connect", "listen", "socket", "env",
                                     "git-config", "keychain", "secret", "bypass"});
template <>
inline constexpr auto words<Resource> =
    std::to_array<std::string_view>({"time", "memory", "processes"});
template <>
inline constexpr auto words<System> =
    std::to_array<std::string_view>({"linux", "macos", "windows"});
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

// No switch over these enumerations has a `default`, and a missing case is an error. A new value
// therefore does not compile until every backend, and the diff, say what they do with it.

constexpr bool grants(Effect effect) {
    switch (effect) {
    case Effect::allow:
    case Effect::ask: return true;
    case Effect::deny:
    case Effect::guard: break;
    }
    return false;
}

/// What the rules about an action name.
enum class TargetKind : std::uint8_t { paths, hosts, ports, names, nothing };

constexpr TargetKind target_kind_of(Action action) {
    switch (action) {
    case Action::read:
    case Action::write:
    case Action::socket: return TargetKind::paths;
    case Action::connect: return TargetKind::hosts;
    case Action::listen: return TargetKind::ports;
    case Action::env:
    case Action::git_config:
    case Action::secret: return TargetKind::names;
    case Action::keychain:
    case Action::bypass: break;
    }
    return TargetKind::nothing;
}

constexpr bool takes_paths(Action action) { return target_kind_of(action) == TargetKind::paths; }
constexpr bool takes_targets(Action action) {
    return target_kind_of(action) != TargetKind::nothing;
}

/// Whether the language has such a rule. A backend gives no verdict on any other, and so refuses
/// it.
constexpr bool is_kind_of_rule(Effect effect, Action action) {
    switch (effect) {
    case Effect::deny: return true;
    case Effect::ask: return action == Action::connect || action == Action::write;
    case Effect::allow:
    case Effect::guard: break;
    }
    return action != Action::secret && action != Action::bypass;
}

/// Whether a rule has a say in an access: writing grants reading, and hiding forbids writing.
constexpr bool bears_on(Effect effect, Action ruled, Action accessed) {
    return ruled == accessed ||
           (grants(effect) ? ruled == Action::write && accessed == Action::read
                           : ruled == Action::read && accessed == Action::write);
}

} // namespace cordon
