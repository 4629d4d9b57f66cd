#include "trust/trust.hpp"

#include "policy/comparison.hpp"
#include "review/explanation.hpp"
#include "trust/record.hpp"

namespace cordon {
namespace {

/// Whether the project's layer is the default plus restrictions, which needs no comparison.
bool plainly_narrows(const EffectivePolicy& policy) {
    bool uses_default = false;
    for (const PolicyFile& file : policy.sources().files) {
        const std::string name = file.is_standard ? file.source->name() : "";
        uses_default |= name == "<workspace-write>";
        if (file.layer != Layer::project || name == "<workspace-write>" || name == "<read-only>")
            continue;
        for (const ir::Statement& statement : file.policy->statements) {
            if (ir::may_widen(statement.body)) return false;
        }
    }
    return uses_default;
}

/// `policy` with the project's layer as it was trusted. Unset if that can no longer be bound.
std::optional<EffectivePolicy> as_trusted(const EffectivePolicy& policy,
                                          const TrustRecord& record) {
    // What had no link then must be taken as having none.
    LinkRecord links = record.links;
    for (const auto& entry : policy.binding().project_links)
        links.try_emplace(entry.first, Paths{normal_path(entry.first)});
    try {
        return policy.reader().read_with({record.policy, record.files, std::move(links)});
    } catch (const InvalidPolicy&) {
        return std::nullopt;
    }
}

std::vector<Change> grants_beyond_trust(const EffectivePolicy& policy) {
    if (plainly_narrows(policy)) return {};
    const auto stored = read_trust_record(policy.project());
    if (stored == TrustRecord::of(policy)) return {};

    auto beyond_default = gains_between(policy.reader().read_with({""}), policy);
    if (beyond_default.empty() || !stored) return beyond_default;
    const auto trusted = as_trusted(policy, *stored);
    return trusted ? gains_between(*trusted, policy) : beyond_default;
}

void refuse_if_any(const Project& project, const std::vector<Change>& changes) {
    constexpr std::size_t most_shown = 12;
    if (changes.empty()) return;
    std::string message = ticked(project.policy_file) + " grants more than you have trusted:";
    for (std::size_t i = 0; i < std::min(changes.size(), most_shown); ++i) {
        message += "\n  " + describe(changes[i], project.places) + "  (" +
                   printable(changes[i].origin.place()) + ")";
    }
    if (changes.size() > most_shown)
        message += "\n  and " + std::to_string(changes.size() - most_shown) + " more";
    throw Error(message, "review it, then run `cordon trust` outside the sandbox");
}

} // namespace

std::vector<Change> untrusted_grants(const EffectivePolicy& policy) {
    const Project& project = policy.project();
    // Inside Cordon, the outer policy bounds whatever this one grants.
    if (!project.is_policy_found || project.options.bypass || project.host.is_inside_cordon)
        return {};
    return grants_beyond_trust(policy);
}

void require_trust(const EffectivePolicy& policy) {
    refuse_if_any(policy.project(), untrusted_grants(policy));
}

std::vector<Change> grants_needing_consent(const EffectivePolicy& policy) {
    if (policy.project().policy_file.empty()) return {};
    std::vector<Change> changes = grants_beyond_trust(policy);
    // A grant on an unset variable gives nothing today, and consent to the text would cover it
    // later.
    const auto stored = read_trust_record(policy.project());
    for (const Origin& origin : policy.binding().dormant_grants) {
        const auto has_it = [&](const auto& file) {
            return file.second.contains(origin.statement);
        };
        if (stored && std::ranges::any_of(stored->files, has_it)) continue;
        changes.push_back({.is_wider = true,
                           .origin = origin,
                           .description = origin.statement + " (once its variable is set)"});
    }
    return changes;
}

PolicyOptions for_consent(PolicyOptions options) {
    options.rules.clear();
    options.read_only = options.bypass = false;
    return options;
}

std::string add_trusted_statement(const PolicyOptions& options, const std::string& statement,
                                  Host host) {
    const EffectivePolicy policy = load_policy(for_consent(options), std::move(host));
    const Project& project = policy.project();
    if (statement.find_first_of("\r\n") != std::string::npos) throw Error("a rule is one line");
    refuse_if_any(project, grants_needing_consent(policy));
    const bool is_new = project.policy_file.empty();
    std::string path = is_new ? join_path(project.places.workspace, policy_file_name)
                              : normal_path(project.policy_file);
    std::string text = is_new ? "cordon 1\n\nuse workspace-write\n" : os::read_file(path);
    Overlay files = TrustRecord::of(policy).files;
    // The file must be the one that was just found to be trusted.
    if (!is_new && without_bom(text) != files.at(path))
        throw Error(ticked(path) + " changed meanwhile");

    const std::string line_end = text.contains("\r\n") ? "\r\n" : "\n";
    if (!text.ends_with('\n')) text += line_end;
    if (trim(text).ends_with('\\')) text += line_end;
    if (!std::ranges::contains(split(text, "\r\n"), statement)) text += statement + line_end;
    files[path] = text;
    record_trust(policy.reader().read_with({path, files}));
    os::replace_file(path, text);
    return path;
}

std::string keep_grant(const Project& project, const std::string& statement) {
    const std::string path = add_trusted_statement(project.options, statement, project.host);
    return "cordon: added `" + printable(statement) + "` to " + printable(path) + "\n";
}

} // namespace cordon
