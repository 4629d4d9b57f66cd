#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "os/files.hpp"
#include "policy/comparison.hpp"
#include "trust/trust.hpp"
#include "vendors/losses.hpp"
#include "vendors/profile.hpp"

namespace cordon {
namespace {

const vendors::Format& format_named(const std::string& name) {
    for (const auto* format : {&vendors::copilot, &vendors::copilot_managed, &vendors::vscode,
                               &vendors::claude, &vendors::srt, &vendors::codex}) {
        if (format->name == name) return *format;
    }
    throw Error(name.empty() ? "the kind of settings is missing" : "unknown kind " + ticked(name),
                "`--from` and `--to` take copilot, copilot-managed, vscode, claude, srt or codex");
}

enum class Protections { as_intended, only_certain };

std::string imported(const vendors::Format& format, const vendors::Input& input,
                     Protections protections = Protections::as_intended) try {
    vendors::Profile profile = format.read(input);
    if (protections == Protections::only_certain) {
        profile.partly_protected.clear();
        profile.follows_git = false;
    }
    std::string text = vendors::policy_text(profile, input.project);
    Diagnostics diagnostics;
    parse_policy_file(std::make_shared<Source>("(the imported policy)", text), diagnostics);
    if (has_errors(diagnostics)) throw InvalidPolicy(std::move(diagnostics));
    return text;
} catch (const Json::exception& error) {
    throw Error(ticked(input.path) + " has a value of the wrong type: " + printable(error.what()));
}

/// Reads the settings back and compares, so that no loss can go unlisted. The vendor's sandbox will
/// have none of Cordon's other layers, so the settings are judged alone.
Paths losses_in(const std::string& settings, const vendors::Format& format,
                const EffectivePolicy& policy) {
    // Managed settings filter a user's, and the matching user's settings have the same lists.
    const vendors::Format& reader =
        &format == &vendors::copilot_managed ? vendors::copilot : format;
    const Project& project = policy.project();
    SourceLoader loader(project.host);
    loader.add_text("(exported)",
                    imported(reader, {settings, "(exported)", project}, Protections::only_certain),
                    Layer::project, true);
    const Binding theirs = bind_policy(std::move(loader).finish(), project.host, project.places);
    return vendors::describe_losses(policy, gains_elsewhere(policy, theirs.policy()));
}

} // namespace

int commands::import_settings(const Invocation& invocation) {
    PolicyOptions options = invocation.policy;
    options.any_workspace = true;
    const Project project = find_project(options);
    const std::string path = normal_path(project.host.absolute(invocation.operands.at(0)));
    print(imported(format_named(invocation.kind), {os::read_file(path), path, project}));
    return 0;
}

int commands::export_settings(const Invocation& invocation) {
    const vendors::Format& format = format_named(invocation.kind);
    const EffectivePolicy policy = load_policy(invocation.policy);
    require_trust(policy);
    vendors::Profile profile = vendors::profile_of(policy);
    const std::string settings = format.write(profile);
    const Paths losses = losses_in(settings, format, policy);
    for (const std::string& note : profile.notes) print_error("note: " + printable(note) + "\n");
    for (const std::string& loss : losses) print_error("loss: " + loss + "\n");
    if (!losses.empty() && !invocation.has("accept-losses")) {
        print_error(
            "cordon: these settings would grant more than the policy; to have them anyway, "
            "add --accept-losses\n  help: `cordon agent` runs the agent under the policy itself\n");
        return 1;
    }
    print(settings + "\n");
    return 0;
}

} // namespace cordon
