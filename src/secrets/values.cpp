#include "secrets/values.hpp"

#include "os/files.hpp"
#include "os/process.hpp"
#include "policy/helpers.hpp"

namespace cordon {
namespace {

/// The organisation's denies bind where a secret comes from. Other layers' are there to hide it.
const Rule* denial_by_organisation(const EffectivePolicy& policy, const Access& access) {
    const Decision decision = policy.evaluator().decide(access);
    return decision.reason == Decision::Reason::denied &&
                   decision.rule->origin.layer == Layer::organisation
               ? decision.rule
               : nullptr;
}

void require_organisation_permits(const EffectivePolicy& policy, const Access& access) {
    if (const Rule* denial = denial_by_organisation(policy, access)) {
        throw Error("your organisation denies " + ticked(access.subject) + ", at " +
                    printable(denial->origin.place()));
    }
}

void require_readable(const EffectivePolicy& policy, const std::string& path) {
    for (const std::string& spelling : resolve_path(path).spellings())
        require_organisation_permits(policy, {Action::read, spelling});
}

/// A link that the command can change could lead to any file of the user's.
void require_no_planted_link(const EffectivePolicy& policy, const std::string& path) {
    const auto is_safe = [&](const AbsolutePath& link) {
        return !can_be_tampered_with(policy, link);
    };
    if (PathResolver().resolve(path, is_safe).left_a_link)
        throw Error(ticked(path) + " leads through a link that the command could change",
                    "name the real file");
}

std::string run_for_value(const EffectivePolicy& policy, const std::string& line) {
    for (const std::string_view piece : split(line, " \t'\";|&<>()=`")) {
        const std::string word =
            replace_all(replace_all(std::string(piece), "${HOME}", "~"), "$HOME", "~");
        if (!word.starts_with('/') && !word.starts_with("~/")) continue;
        const std::string path = policy.host().absolute(word);
        require_readable(policy, path);
        if (os::kind_of(real_path(path)) != os::Kind::other && can_be_tampered_with(policy, path)) {
            throw Error("its command would run on the host, and the sandbox could change " +
                            ticked(word),
                        "keep the program outside the workspace");
        }
    }
    // Not in the workspace, where a relative name or a tool's local settings are the command's to
    // change.
    const os::Captured result =
        os::capture(os::shell_command(line), helper_environment(policy), "/");
    if (result.status != 0)
        throw Error(ticked(line) + " failed with status " + std::to_string(result.status));
    return result.output;
}

} // namespace

std::string read_secret_value(const EffectivePolicy& policy, const Secret& secret) {
    if (!secret.command.empty()) return std::string(trim(run_for_value(policy, secret.command)));
    if (!secret.file.empty()) {
        require_readable(policy, secret.file);
        require_no_planted_link(policy, secret.file);
        return std::string(trim(without_bom(os::read_file(secret.file, 1 << 20))));
    }
    require_organisation_permits(policy, {Action::env, secret.name});
    if (std::string value = policy.host().variable(secret.name); !value.empty()) return value;
    throw Error("the variable is not set",
                "set it, or add `from file PATH` or `from command \"...\"`");
}

std::optional<std::string> read_credential_file(const EffectivePolicy& policy,
                                                const std::string& path) {
    if (!path_exists(path)) return std::nullopt;
    require_readable(policy, path);
    if (policy.evaluator().allows(Action::write, real_path(path)) &&
        !policy.evaluator().allows(Action::write, "/")) {
        throw Error("the command could change " + ticked(path) + ", which says where tokens go",
                    "keep it outside the workspace");
    }
    return std::string(without_bom(os::read_file(path)));
}

os::Environment helper_environment(const EffectivePolicy& policy) {
    os::Environment environment = policy.host().environment;
    const Paths folders = safe_program_folders(policy);
    environment["PATH"] = os::join_path_list(folders.empty() ? Paths{"/usr/bin"} : folders);
    for (const char* name : {"PWD", "OLDPWD", "GIT_DIR", "GIT_WORK_TREE"}) environment.erase(name);
    std::erase_if(environment, [&](const auto& variable) {
        return variable.first.starts_with("LD_") ||
               denial_by_organisation(policy, {Action::env, variable.first}) != nullptr;
    });
    return environment;
}

void require_header_safe(const std::string& name, const std::string& value) {
    if (value.size() < 4 || value.size() > 16384)
        throw Error("the value of " + printable(name) + " must have from 4 to 16,384 bytes");
    if (std::ranges::any_of(
            value, [](char c) { return static_cast<unsigned char>(c) < ' ' || c == 0x7F; })) {
        throw Error("the value of " + printable(name) +
                    " holds a line break or control character, which no header can");
    }
}

} // namespace cordon
