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

struct Private {
    std::vector<Target> folders;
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
    using Body = std::variant<Rule, Private, Use, Set, Secret, Limit, Expect, Tolerate,
                              RequireVersion, RequireBackend>;
    static constexpr unsigned all_systems = 0b111;

    Body body;
    Span span;
    unsigned systems = all_systems; ///< One bit for each System that the enclosing `when`s admit.

    [[nodiscard]] bool applies_on(System system) const {
        return ((systems >> static_cast<unsigned>(system)) & 1U) != 0;
    }
};

namespace detail {

/// One overload for each kind of statement, so that a new kind does not compile until it is here.
struct MayWiden {
    bool operator()(const Rule& rule) const { return grants(rule.effect); }
    bool operator()(const Private& /*grants reading*/) const { return true; }
    bool operator()(const Use& /*judged by what it brings*/) const { return false; }
    bool operator()(const Set& /*changes what programs do*/) const { return true; }
    bool operator()(const Secret& /*hands out a credential*/) const { return true; }
    bool operator()(const Tolerate& /*lets a rule hold in part*/) const { return true; }
    bool operator()(const Limit& /*the lowest wins*/) const { return false; }
    bool operator()(const Expect& /*only a test*/) const { return false; }
    bool operator()(const RequireVersion& /*only refuses*/) const { return false; }
    bool operator()(const RequireBackend& /*only refuses*/) const { return false; }
};

} // namespace detail

/// Whether adding the statement to a policy could widen it. Whether it does is for diff.hpp to say.
inline bool may_widen(const Statement::Body& statement) {
    return std::visit(detail::MayWiden(), statement);
}

struct Policy {
    std::vector<Statement> statements;
};

} // namespace cordon::ir
