#include "policy/trust.hpp"

#include "os/files.hpp"
#include "policy/builtin_rules.hpp"
#include "policy/explanation.hpp"
#include "support/digest.hpp"
#include "support/json.hpp"

namespace cordon {
namespace {

constexpr int record_format = 1;

/// The project's files as they were trusted, and where its grants led. Keeping the text, and not
/// the bound rules, lets a record outlast a change of PATH or of Cordon's own modules.
struct Record {
    std::string policy;
    Sources::Overlay files;
    PathBinder::Resolutions links;

    bool operator==(const Record&) const = default;
};

std::string record_path(const Context& context, const std::string& policy) {
    return join_path(context.host.state_dir, "trust/" + digest_of(policy) + ".cbor");
}

Record record_of(const Context::Layers& layers) {
    Record record{"", {}, layers.binding.project_links};
    for (const PolicyFile& file : layers.sources.files()) {
        if (file.layer != Layer::project || file.path.empty()) continue;
        if (record.policy.empty()) record.policy = file.path;
        record.files[file.path] = file.source->text();
    }
    // Modules' own paths change with Cordon's version, and only a link is worth remembering.
    std::erase_if(record.links, [](const auto& entry) { return entry.second.size() == 1; });
    return record;
}

std::optional<Record> read_record(const Context& context) {
    const std::string path = record_path(context, normal_path(context.project_file));
    const auto bytes = os::read_if_present(path);
    if (!bytes) return std::nullopt;
    try {
        const Json stored = from_cbor(*bytes);
        if (stored.at("format") != record_format)
            throw Error(ticked(path) + " was written by a newer Cordon",
                        "upgrade, or run `cordon trust --revoke`");
        Record record{stored.at("policy"), stored.at("files"), stored.at("links")};
        return record.policy == normal_path(context.project_file) ? std::optional(record)
                                                                  : std::nullopt;
    } catch (const Json::exception&) {
        throw Error("the trust record " + ticked(path) + " is damaged",
                    "run `cordon trust --revoke`, then `cordon trust`");
    }
}

/// Whether the project's layer is the default plus restrictions, which needs no comparison.
bool plainly_narrows(const Context::Layers& layers) {
    bool uses_default = false;
    for (const PolicyFile& file : layers.sources.files()) {
        const std::string name = file.is_standard ? file.source->name() : "";
        uses_default |= name == "<workspace-write>";
        if (file.layer != Layer::project || name == "<workspace-write>" || name == "<read-only>")
            continue;
        for (const ir::Statement& statement : file.policy->statements) {
            const auto* rule = std::get_if<ir::Rule>(&statement.body);
            const bool narrows = rule != nullptr
                                     ? !grants(rule->effect)
                                     : !std::holds_alternative<ir::Set>(statement.body) &&
                                           !std::holds_alternative<ir::Secret>(statement.body) &&
                                           !std::holds_alternative<ir::Tolerate>(statement.body);
            if (!narrows) return false;
        }
    }
    return uses_default;
}

/// The layers with the project's as it was trusted. Unset if that can no longer be bound.
std::optional<Context::Layers> trusted_layers(Context& context, const Record& record,
                                              const PathBinder::Resolutions& current) {
    // What had no link then must be taken as having none.
    PathBinder::Resolutions links = record.links;
    for (const auto& entry : current)
        links.try_emplace(entry.first, Paths{normal_path(entry.first)});
    try {
        return context.layers_with(record.policy, record.files, std::move(links));
    } catch (const InvalidPolicy&) {
        return std::nullopt;
    }
}

} // namespace

std::vector<Change> untrusted_grants(Context& context) {
    if (!context.is_project_found || context.options.bypass || plainly_narrows(context.layers()))
        return {};
    const Record current = record_of(context.layers());
    const auto stored = read_record(context);
    if (stored == current) return {};

    auto beyond_default =
        widenings(*context.layers_with("").binding.evaluator, context.evaluator());
    if (beyond_default.empty() || !stored) return beyond_default;
    const auto trusted = trusted_layers(context, *stored, current.links);
    return trusted ? widenings(*trusted->binding.evaluator, context.evaluator()) : beyond_default;
}

std::vector<Change> grants_needing_consent(Context& context) {
    if (context.project_file.empty()) return {};
    context.is_project_found = true;
    std::vector<Change> changes = untrusted_grants(context);
    // A grant on an unset variable gives nothing today, and consent to the text would cover it
    // later.
    const auto stored = read_record(context);
    for (const Origin& origin : context.layers().binding.dormant_grants) {
        const auto has_it = [&](const auto& file) {
            return file.second.find(origin.statement) != std::string::npos;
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

static void refuse_if_any(const Context& context, const std::vector<Change>& changes) {
    constexpr std::size_t most_shown = 12;
    if (changes.empty()) return;
    std::string message = ticked(context.project_file) + " grants more than you have trusted:";
    for (std::size_t i = 0; i < std::min(changes.size(), most_shown); ++i) {
        message += "\n  " + describe(changes[i], context.places) + "  (" +
                   printable(changes[i].origin.place()) + ")";
    }
    if (changes.size() > most_shown)
        message += "\n  and " + std::to_string(changes.size() - most_shown) + " more";
    throw Error(message, "review it, then run `cordon trust` outside the sandbox");
}

void require_trust(Context& context) { refuse_if_any(context, untrusted_grants(context)); }

void record_trust(Context& context, const Context::Layers& layers) {
    const Record record = record_of(layers);
    const std::string path = record_path(context, record.policy);
    os::make_private_folder(std::string(parent_of(path)));
    os::replace_file(path, to_cbor({{"format", record_format},
                                    {"policy", record.policy},
                                    {"files", record.files},
                                    {"links", record.links}}));
}

bool revoke_trust(const Context& context) {
    const std::string path = record_path(context, normal_path(context.project_file));
    const bool existed = os::kind_of(path) != os::Kind::missing;
    os::remove_tree(path);
    return existed;
}

std::string add_trusted_statement(const PolicyOptions& options, const std::string& statement) {
    Context context(for_consent(options));
    if (statement.find_first_of("\r\n") != std::string::npos) throw Error("a rule is one line");
    refuse_if_any(context, grants_needing_consent(context));
    const bool is_new = context.project_file.empty();
    std::string path = is_new ? join_path(context.places.workspace, policy_file_name)
                              : normal_path(context.project_file);
    std::string text = is_new ? "cordon 1\n\nuse workspace-write\n" : os::read_file(path);
    // The file must be the one that was just found to be trusted.
    if (!is_new && without_bom(text) != record_of(context.layers()).files.at(path))
        throw Error(ticked(path) + " changed meanwhile");

    const std::string line_end = text.find("\r\n") != std::string::npos ? "\r\n" : "\n";
    if (!text.ends_with('\n')) text += line_end;
    if (trim(text).ends_with('\\')) text += line_end;
    if (std::ranges::count(split(text, "\r\n"), statement) == 0) text += statement + line_end;
    Sources::Overlay files = record_of(context.layers()).files;
    files[path] = text;
    const Context::Layers layers = context.layers_with(path, files);
    record_trust(context, layers);
    os::replace_file(path, text);
    return path;
}

} // namespace cordon
