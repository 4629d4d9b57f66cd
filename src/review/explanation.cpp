#include "review/explanation.hpp"

#include "cordon/quoting.hpp"
#include "layers/modules.hpp"
#include "layers/sources.hpp"

namespace cordon {
namespace {

using Reason = Decision::Reason;

std::string host_target(const Access& access, const Decision& decision) {
    std::string host = access.subject;
    if (access.address && is_loopback(effective_address(*access.address))) {
        host = "localhost";
    } else if (access.address && decision.reason == Reason::guarded_address) {
        host = effective_address(*access.address).text();
    }
    return access.port == 80 || access.port == 443 ? host
                                                   : join_port(host, std::to_string(access.port));
}

std::string target_for(const Access& access, const Decision& decision, const Places& places) {
    if (takes_paths(access.action)) return places.speller.path(access.subject);
    if (access.action == Action::connect) return host_target(access, decision);
    if (access.action == Action::git_config && access.subject.starts_with("remote.*"))
        return access.subject;
    return takes_targets(access.action) ? word(without_variables(access.target())) : "";
}

bool opens_credentials(const Access& access, const Decision& decision) {
    return decision.reason == Reason::guarded && decision.rule->origin.is_standard &&
           access.action != Action::socket &&
           (decision.rule->because == "it holds credentials" || access.action == Action::env);
}

/// The module that gives what tools want in a credential store, and shows them no credential.
std::optional<std::string> login_module_for(const Access& access, const Places& places) {
    const std::string path = takes_paths(access.action)
                                 ? places.speller.shorten(Glob::escape(access.subject))
                                 : access.subject;
    const bool is_public = path == "~/.ssh/config" || path == "~/.ssh/known_hosts" ||
                           (is_within(path, "~/.ssh") && path.ends_with(".pub"));
    if ((access.action == Action::read && is_public) || path == "SSH_AUTH_SOCK") return "auth/ssh";
    const bool is_gpgs = access.action == Action::socket
                             ? last_name_of(path) == "S.gpg-agent"
                             : access.action == Action::write && is_within(path, "~/.gnupg") &&
                                   (path == "~/.gnupg" || path.contains(".#lk"));
    if (is_gpgs) return "auth/gpg";
    return std::nullopt;
}

std::string rule_text(const Rule& rule) {
    const std::string place = printable(rule.origin.place());
    const std::string whose =
        rule.origin.layer == Layer::organisation ? "your organisation, at " + place : place;
    if (rule.origin.is_standard || rule.origin.layer == Layer::builtin) {
        return whose + (rule.because.empty() ? "" : ": " + printable(rule.because));
    }
    return whose + ": " + printable(rule.origin.statement.substr(0, 300));
}

} // namespace

std::string describe(const Access& access, const Places& places) {
    std::string text = word_for(access.action);
    if (takes_paths(access.action)) return text + " " + places.speller.path(access.subject);
    if (takes_targets(access.action)) text += " " + printable(access.target());
    const bool is_resolved =
        access.address && access.address->text() != access.subject && access.subject != "localhost";
    return is_resolved ? text + " (at " + access.address->text() + ")" : text;
}

std::string describe(const Change& change, const Places& places) {
    if (!change.example)
        return (change.is_wider ? "now has: " : "no longer has: ") + printable(change.description);
    const char* verb = change.outcome == Effect::ask ? "now asks about: "
                       : change.is_wider             ? "now allows: "
                                                     : "now refuses: ";
    return verb + describe(*change.example, places);
}

std::string grant_behind(const Change& gain, const Places& places) {
    return "`" + (gain.example ? describe(*gain.example, places) : printable(gain.description)) +
           "`";
}

std::string spell_target(const Target& target, const Places& places) {
    return std::holds_alternative<PathPattern>(target) ? places.speller.pattern(text_of(target))
                                                       : word(text_of(target));
}

std::string spell(const Rule& rule, const Places& places) {
    if (rule.is_for_private_folder) return "private " + spell_target(rule.targets.back(), places);
    std::string text = word_for(rule.effect) + " " + word_for(rule.action);
    const auto list = [&](const std::vector<Target>& targets) {
        std::set<std::string> seen;
        for (const Target& target : targets) {
            if (const std::string spelled = spell_target(target, places);
                seen.insert(spelled).second)
                text += " " + spelled;
        }
    };
    if (takes_targets(rule.action)) list(rule.targets);
    if (!rule.except.empty()) text += " except";
    list(rule.except);
    return rule.because.empty() ? text : text + " because " + quoted_word(rule.because);
}

std::string reason_for(const Access& access, const Decision& decision) {
    switch (decision.reason) {
    case Reason::granted:
        return decision.rule == nullptr ? "no rule denies it"
                                        : "allowed by " + rule_text(*decision.rule);
    case Reason::asked: return "needs a person's yes under " + rule_text(*decision.rule);
    case Reason::denied:
        return (decision.rule->is_for_private_folder ? "the host's folder is kept as it is by "
                                                     : "denied by ") +
               rule_text(*decision.rule);
    case Reason::guarded: return "guarded by " + rule_text(*decision.rule);
    case Reason::guarded_address:
        return access.address.value_or(Address{}).text() +
               " is a local, private or metadata address, which only a rule that names it opens";
    case Reason::not_granted: break;
    }
    return "no rule grants it";
}

std::optional<std::string> module_for(const Access& access) {
    if (access.action != Action::connect) return std::nullopt;
    for (const auto& [name, text] : standard_modules()) {
        if (!name.starts_with("registries/") || !text.contains(access.subject)) continue;
        Diagnostics none;
        for (const ir::Statement& statement :
             parse_policy_file(std::make_shared<Source>("", std::string(text)), none).statements) {
            for (const ir::Target& target : std::get<ir::Rule>(statement.body).targets) {
                if (access.matches(std::get<HostPattern>(target.value))) return std::string(name);
            }
        }
    }
    return std::nullopt;
}

std::string grant_for(const Access& access, const Decision& decision, const Places& places) {
    if (const auto module =
            decision.reason == Reason::not_granted ? module_for(access) : std::nullopt)
        return "use " + *module;
    if (const auto module = login_module_for(access, places)) return "use " + *module;
    return std::string(
        trim("allow " + word_for(access.action) + " " + target_for(access, decision, places)));
}

std::string fix_for(const Access& access, const Decision& decision, const Places& places) {
    if (access.action == Action::connect && access.subject == unreadable_mirror_host)
        return "this stands for a mirror whose address Cordon could not read; `allow read` the "
               "tool's own settings";
    if (opens_credentials(access, decision) && !login_module_for(access, places)) {
        return access.action == Action::env ? "write `secret " + printable(access.subject) +
                                                  " for HOST`, which lets it be used unseen"
                                            : "do this outside the sandbox, or use an `auth/` "
                                              "module, which shows no credential";
    }
    if (decision.reason != Reason::denied) return grant_for(access, decision, places);
    const Origin& origin = decision.rule->origin;
    if (origin.layer == Layer::organisation)
        return "ask your administrator to change " + printable(origin.place());
    if (decision.rule->is_for_private_folder)
        return "only the namespaces backend keeps a copy to write to; see `cordon compile`";
    if (origin.layer == Layer::builtin) return "do this outside the sandbox";
    if (origin.file == "--read-only") return "drop --read-only";
    if (origin.is_standard)
        return "remove `use " + origin.file.substr(1, origin.file.size() - 2) + "`";
    if (!takes_targets(access.action)) return "remove " + printable(origin.place());
    const std::string target =
        access.action == Action::connect ? access.target() : target_for(access, decision, places);
    return "edit " + printable(origin.place()) + ": " +
           (decision.rule->except.empty() ? "add `except " + target + "`"
                                          : "add `" + target + "` after `except`");
}

std::string fix_for_agent(const Access& access, const Decision& decision, const Places& places) {
    const std::string fix = fix_for(access, decision, places);
    if (decision.reason == Reason::asked)
        return "ask the user to answer in `cordon watch`, in another terminal, and try again";
    if (fix != grant_for(access, decision, places))
        return "do not try another way; tell the user, who can " + fix;
    return request_for(fix);
}

std::string request_for(std::string_view statement) {
    const std::string_view rule = statement.substr(statement.starts_with("allow ") ? 6 : 0);
    return "if the task needs it, ask the user to run `cordon allow " + shell_word(rule) +
           "` in another terminal";
}

} // namespace cordon
