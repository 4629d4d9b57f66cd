#pragma once

#include "cordon/pattern/host_pattern.hpp"
#include "cordon/pattern/path_pattern.hpp"
#include "cordon/vocabulary.hpp"

#include <variant>

/// A policy bound to one host: layers added, variables expanded and links resolved.
namespace cordon {

/// A rule without targets (`keychain`, `bypass`) has the one target `*`.
using Target = std::variant<PathPattern, HostPattern, PortRange, Glob>;

inline std::string text_of(const Target& target) {
    return std::visit([](const auto& pattern) -> std::string { return pattern.text(); }, target);
}

/// The inverse of text_of.
inline Target parse_target(Action action, std::string_view text) {
    switch (target_kind_of(action)) {
    case TargetKind::paths: return PathPattern(text);
    case TargetKind::hosts: return HostPattern::parse(text);
    case TargetKind::ports: return PortRange::parse(text);
    case TargetKind::names:
    case TargetKind::nothing: break;
    }
    return Glob(text);
}

/// Whether `inner` lies wholly inside `outer`. Both belong to rules about the same kind of thing.
inline bool lies_inside(const Target& inner, const Target& outer) {
    return std::visit(
        [&]<class Pattern>(const Pattern& pattern) {
            return contains(std::get<Pattern>(outer), pattern);
        },
        inner);
}

struct Origin {
    std::string file;
    unsigned line = 0;
    std::string statement; ///< As written.
    Layer layer = Layer::project;
    bool is_standard = false;              ///< From a standard module.
    std::vector<std::string> tolerated_on; ///< Backends that may hold it only in part.

    [[nodiscard]] std::string place() const { return file + ":" + std::to_string(line); }
};

struct Rule {
    Effect effect{};
    Action action{};
    std::vector<Target> targets;
    std::vector<Target> except;
    std::string because;
    Origin origin;
    /// `private` is bound to a grant to read, and to a `deny write` that has this mark. That is all
    /// that it means for the host's files. A backend that puts a copy in the folder's place
    /// enforces on_copy() instead.
    bool is_for_private_folder = false;

    [[nodiscard]] Rule on_copy() const {
        return {Effect::allow, action, targets, {}, because, origin};
    }
};

struct Setting {
    std::string name;
    std::string value;
    Origin origin;
};

struct Secret {
    std::string name;
    std::vector<HostPattern> hosts;
    // Where the value comes from. With none of these, it is the caller's variable.
    std::string file;
    std::string command;
    std::string login; ///< A tool whose settings on the host give the hosts too.
    Origin origin;
};

struct Limit {
    Resource resource{};
    std::uint64_t value = 0;
    Origin origin;
};

struct BackendRequirement {
    std::vector<std::string> names;
    Origin origin;
};

struct BoundPolicy {
    std::vector<Rule> rules;
    std::vector<Setting> settings;
    std::vector<Secret> secrets;
    std::vector<Limit> limits; ///< The lowest for each resource.
    bool ignores_case = false; ///< In paths, as Windows and macOS do. For ASCII letters only.
    std::vector<BackendRequirement> backend_requirements;

    [[nodiscard]] const Limit* limit(Resource resource) const {
        const auto found = std::ranges::find(limits, resource, &Limit::resource);
        return found == limits.end() ? nullptr : &*found;
    }
};

/// Whether `policy` makes the same folder private as `rule` does.
inline bool has_private_folder(const BoundPolicy& policy, const Rule& rule) {
    return std::ranges::any_of(policy.rules, [&](const Rule& other) {
        return other.is_for_private_folder && other.targets == rule.targets;
    });
}

} // namespace cordon
