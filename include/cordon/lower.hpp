#pragma once

#include "cordon/pattern/path_pattern.hpp"
#include "cordon/policy.hpp"
#include "cordon/quantity.hpp"
#include "cordon/syntax/parse.hpp"
#include "cordon/syntax/word_reader.hpp"

/// From the syntax tree to the typed IR: what each statement means, and what is wrong with it.
namespace cordon {
namespace detail {

using syntax::WordReader;

inline Template lower_path(const std::string& text) {
    if (text.empty()) throw Error("a path cannot be empty", "write `.` for the workspace");
    if (text.starts_with('~') && text.size() > 1 && text[1] != '/') {
        throw Error("`~` stands only for your own home folder", "write `~/` or a full path");
    }
    if (text.starts_with('!')) throw Error("`!` does not negate a path", "use `except`");
    Template path = Template::parse(text);
    if (text.find_first_of("*?[") != std::string::npos) {
        std::string sample;
        for (const auto& piece : path.pieces) sample += piece.is_variable ? "x" : piece.text;
        [[maybe_unused]] const PathPattern checked(sample);
    }
    return path;
}

inline Glob lower_name(Action action, const std::string& text) {
    if (action == Action::git_config) {
        if (text.find_first_of(".*") == std::string::npos ||
            text.find_first_of("?[") != std::string::npos) {
            throw Error(ticked(text) + " is not a git key", "write one such as `branch.*.remote`");
        }
        return Glob(lowercase(text));
    }
    if (text.empty() || !std::ranges::all_of(text, [](char c) {
            return is_identifier_char(c) || c == '*' || c == '.' || c == '-';
        })) {
        throw Error(ticked(text) + " is not a variable's name",
                    text.starts_with('$') ? "drop the `$`" : "use letters, digits, `_` and `*`");
    }
    return Glob(text);
}

inline std::vector<ir::Target> lower_targets(WordReader& words, Action action, bool all_ports) {
    std::vector<ir::Target> targets;
    while (!words.at_end() && !words.at("except") && !words.at("because")) {
        const std::string& text = words.take("");
        ir::Target& target = targets.emplace_back();
        target.span = words.focus();
        switch (target_kind_of(action)) {
        case TargetKind::paths: target.value = lower_path(text); break;
        case TargetKind::hosts:
            target.value =
                HostPattern::parse(text, all_ports ? std::optional(PortRange{}) : std::nullopt);
            break;
        case TargetKind::ports: target.value = PortRange::parse(text); break;
        case TargetKind::names:
        case TargetKind::nothing: target.value = lower_name(action, text);
        }
    }
    if (targets.empty()) words.missing("a target");
    return targets;
}

inline ir::Rule lower_rule(WordReader& words, Effect effect) {
    ir::Rule rule;
    rule.effect = effect;
    rule.action = words.choose<Action>("action");
    if (!is_kind_of_rule(effect, rule.action)) {
        if (effect == Effect::ask)
            throw Error("`ask` goes only with `connect` and `write`", "use `allow` or `deny`");
        throw Error(ticked(word_for(rule.action)) + " goes only with `deny`");
    }
    if (takes_targets(rule.action)) {
        rule.targets = lower_targets(words, rule.action, !grants(effect));
        if (words.skip("except")) rule.except = lower_targets(words, rule.action, true);
    }
    if (words.skip("because")) {
        rule.because = words.take("a reason");
        words.finish("put the reason in quotes, at the end of the rule");
    }
    words.finish(takes_targets(rule.action) ? "one `except` takes all the exceptions"
                                            : ticked(word_for(rule.action)) + " takes no target");
    return rule;
}

inline ir::Private lower_private(WordReader& words) {
    ir::Private statement;
    do {
        if (words.at("except") || words.at("because")) {
            const std::string word = words.take("");
            throw Error("`private` takes no " + ticked(word),
                        "`deny` and `guard` hold inside a private folder");
        }
        const std::string& text = words.take("a folder");
        if (text.find_first_of("*?") != std::string::npos)
            throw Error("`private` takes whole folders, with no wildcards", "name each one");
        statement.folders.push_back({lower_path(text), words.focus()});
    } while (!words.at_end());
    return statement;
}

inline ir::Use lower_use(WordReader& words) {
    const std::string& name = words.take("a module or file");
    const bool is_file = name.starts_with("./") || name.starts_with("../") || name.starts_with('/');
    if (!is_file && name.ends_with(".cordon")) {
        throw Error("a file's name starts with `./`", "did you mean " + ticked("./" + name) + "?");
    }
    ir::Use use{name, is_file};
    words.finish("write one `use` for each module or file");
    return use;
}

inline std::string take_variable_name(WordReader& words) {
    const std::string& name = words.take("a variable's name");
    if (is_identifier(name)) return name;
    throw Error(ticked(name) + " is not a variable's name", name.find('=') != std::string::npos
                                                                ? "put a space in place of the `=`"
                                                                : "use letters, digits and `_`");
}

inline ir::Set lower_set(WordReader& words) {
    ir::Set set;
    set.name = take_variable_name(words);
    set.value = Template::parse(words.take("a value"));
    return set;
}

inline ir::Secret lower_secret(WordReader& words) {
    ir::Secret secret;
    secret.name = take_variable_name(words);
    if (words.skip("from")) {
        constexpr auto tools = std::to_array<std::string_view>({"git", "npm", "pypi"});
        if (!words.skip("login")) words.missing("`login`, or `for HOST` before `from`,");
        secret.from = ir::Secret::From::login;
        secret.command = tools.at(words.choose("tool", tools));
        return secret;
    }
    words.expect("for");
    while (!words.at_end() && !words.at("from")) {
        secret.hosts.push_back(HostPattern::parse(words.take(""), PortRange{}));
        if (secret.hosts.back().kind == HostPattern::Kind::any) {
            throw Error("a secret cannot go to every host", "name the hosts that may receive it");
        }
    }
    if (secret.hosts.empty()) words.missing("a host");
    if (!words.skip("from")) return secret;
    if (words.choose("source", std::to_array<std::string_view>({"file", "command"})) == 0) {
        secret.from = ir::Secret::From::file;
        secret.file = lower_path(words.take("a path"));
    } else {
        secret.from = ir::Secret::From::command;
        secret.command = words.take("a command");
    }
    return secret;
}

inline ir::Limit lower_limit(WordReader& words) {
    const auto resource = words.choose<Resource>("limit");
    return {resource, parse_quantity(resource, words.take("a value"))};
}

inline ir::Expect lower_expect(WordReader& words) {
    ir::Expect expect;
    expect.outcome = words.choose<Effect>("outcome");
    if (expect.outcome == Effect::guard) throw Error("`guard` is not an outcome", "write `deny`");
    expect.action = words.choose<Action>("action");
    if (!takes_targets(expect.action)) return expect;
    do {
        expect.targets.push_back(Template::parse(words.take("a target")));
    } while (!words.at_end());
    return expect;
}

inline std::vector<std::string> take_backends(WordReader& words) {
    std::vector<std::string> names;
    do {
        names.push_back(words.take("a backend's name"));
    } while (!words.at_end());
    return names;
}

inline ir::Tolerate lower_tolerate(WordReader& words) {
    words.expect("partial");
    words.expect("on");
    return {take_backends(words)};
}

inline ir::Statement::Body lower_require(WordReader& words) {
    if (words.choose("requirement", std::to_array<std::string_view>({"version", "backend"})) == 1) {
        return ir::RequireBackend{take_backends(words)};
    }
    const std::string& text = words.take("a version");
    const auto parts = split(text, ".");
    const auto is_number = [](std::string_view part) {
        return parse_number<unsigned>(part).has_value();
    };
    if (parts.size() < 2 || parts.size() > 3 || !std::ranges::all_of(parts, is_number)) {
        throw Error(ticked(text) + " is not a version", "write one such as `0.1`");
    }
    ir::RequireVersion version;
    std::ranges::transform(parts, version.least.begin(), [](std::string_view part) {
        return parse_number<unsigned>(part).value_or(0);
    });
    return version;
}

class Lowering {
public:
    Lowering(std::shared_ptr<const Source> source, Diagnostics& diagnostics)
        : source_(std::move(source)), diagnostics_(diagnostics) {}

    /// Checks and removes the opening `cordon 1`.
    void take_header(std::vector<syntax::Statement>& statements) {
        if (statements.empty() || lowercase(statements[0].words[0].text) != "cordon") {
            return report(statements.empty() ? Span{} : statements[0].span(),
                          Error("a policy opens with `cordon 1`", "add that as the first line"));
        }
        WordReader words(statements[0]);
        try {
            words.expect("cordon");
            if (const std::string& version = words.take("the language's version"); version != "1") {
                throw Error("this Cordon does not know language version " + ticked(version),
                            "write `cordon 1`, or upgrade Cordon");
            }
            words.finish("write one statement on each line");
            if (statements[0].open_brace) throw Error("only `when` takes a block");
        } catch (const Error& error) {
            report(words.focus(), error);
        }
        statements.erase(statements.begin());
    }

    void lower(const std::vector<syntax::Statement>& statements, unsigned systems,
               ir::Policy& policy) {
        for (const syntax::Statement& statement : statements) {
            if (errors_ >= limits::errors_per_file) return;
            WordReader words(statement);
            try {
                if (words.skip("when")) {
                    lower(statement.block, systems & lower_systems(words, statement), policy);
                } else if (statement.open_brace) {
                    report(*statement.open_brace,
                           Error("only `when` takes a block",
                                 "list each target in full; quote one that holds a brace"));
                } else {
                    policy.statements.push_back({lower_body(words), statement.span(), systems});
                    words.finish();
                }
            } catch (const Error& error) {
                report(words.focus(), error);
            }
        }
    }

private:
    static unsigned lower_systems(WordReader& words, const syntax::Statement& statement) {
        unsigned systems = 0;
        do {
            systems |= 1U << static_cast<unsigned>(words.choose<System>("system"));
        } while (!words.at_end());
        if (!statement.open_brace) words.missing("`{`");
        return systems;
    }

    static ir::Statement::Body lower_body(WordReader& words) {
        // The effects come first, in the order of Effect. `when` is here to be suggested.
        static constexpr auto keywords = std::to_array<std::string_view>(
            {"allow", "deny", "guard", "ask", "private", "use", "set", "secret", "limit", "expect",
             "tolerate", "require", "when"});
        if (words.at("cordon")) throw Error("`cordon 1` belongs only on a file's first line");
        const std::size_t index = words.choose("statement", keywords);
        const std::string_view keyword = keywords.at(index);
        if (keyword == "private") return lower_private(words);
        if (keyword == "use") return lower_use(words);
        if (keyword == "set") return lower_set(words);
        if (keyword == "secret") return lower_secret(words);
        if (keyword == "limit") return lower_limit(words);
        if (keyword == "expect") return lower_expect(words);
        if (keyword == "tolerate") return lower_tolerate(words);
        if (keyword == "require") return lower_require(words);
        return lower_rule(words, static_cast<Effect>(index));
    }

    void report(Span span, const Error& error) {
        ++errors_;
        diagnostics_.push_back({Severity::error, {source_, span}, error.what(), error.help()});
    }

    std::shared_ptr<const Source> source_;
    Diagnostics& diagnostics_;
    std::size_t errors_ = 0;
};

} // namespace detail

/// A file opens with `cordon 1`; statements from a command line do not.
enum class Header { required, absent };

/// Text to typed IR. The result must not be enforced if an error was added to `diagnostics`.
inline ir::Policy read_policy(const std::shared_ptr<const Source>& source, Diagnostics& diagnostics,
                              Header header = Header::required) {
    Diagnostics found;
    syntax::Tree tree = syntax::parse(source, found);
    detail::Lowering lowering(source, found);
    if (header == Header::required && !(tree.statements.empty() && has_errors(found))) {
        lowering.take_header(tree.statements);
    }
    ir::Policy policy;
    policy.statements.reserve(tree.statements.size());
    lowering.lower(tree.statements, ir::Statement::all_systems, policy);
    std::ranges::stable_sort(found, {}, [](const Diagnostic& d) { return d.where.span.begin; });
    diagnostics.insert(diagnostics.end(), found.begin(), found.end());
    return policy;
}

} // namespace cordon
