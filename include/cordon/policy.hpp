#pragma once

#include "cordon/pattern/glob.hpp"
#include "cordon/pattern/host_pattern.hpp"
#include "cordon/source.hpp"
#include "cordon/template.hpp"
#include "cordon/vocabulary.hpp"

#include <variant>

/// The typed, portable form of one policy file. Nothing in it depends on a host.
namespace cordon::ir {

struct Target {
    std::variant<Template, HostPattern, PortRange, Glob> value;
    Span span;
};

struct Rule {
    Effect effect{};
    Action action{};
    std::vector<Target> targets;
    std::vector<Target> except;
    std::string because;
};

struct Use {
    std::string name; ///< A standard module, or a path relative to the file.
    bool is_file = false;
};

struct Set {
    std::string name;
    Template value;
};

struct Secret {
    enum class From { environment, file, command, login };

    std::string name;
    std::vector<HostPattern> hosts;
    From from = From::environment;
    Template file;
    std::string command; ///< For a login, the tool whose settings give the hosts and the values.
};

struct Limit {
    Resource resource{};
    std::uint64_t value = 0;
};

struct Expect {
    Effect outcome{};
    Action action{};
    std::vector<Template> targets;
};

struct Tolerate {
    std::vector<std::string> backends;
};

struct RequireVersion {
    std::array<unsigned, 3> least{};
};

struct RequireBackend {
    std::vector<std::string> backends;
};

struct Statement {
    using Body = std::variant<Rule, Use, Set, Secret, Limit, Expect, Tolerate, RequireVersion,
                              RequireBackend>;
    static constexpr unsigned all_systems = 0b111;

    Body body;
    Span span;
    unsigned systems = all_systems; ///< One bit for each System that the enclosing `when`s admit.

    [[nodiscard]] bool applies_on(System system) const {
        return ((systems >> static_cast<unsigned>(system)) & 1U) != 0;
    }
};

struct Policy {
    std::vector<Statement> statements;
};

} // namespace cordon::ir
