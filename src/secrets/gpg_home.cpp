#include "secrets/gpg_home.hpp"

#include "os/process.hpp"
#include "policy/helpers.hpp"

namespace cordon {
namespace {

std::string ask_gpgconf(const EffectivePolicy& policy, std::vector<std::string> arguments) {
    const auto program = find_program(policy, "gpgconf");
    if (!program)
        throw Error("`use auth/gpg` needs `gpgconf`, which is not on PATH",
                    "install GnuPG 2.2 or later");
    arguments.insert(arguments.begin(), *program);
    os::Environment variables = policy.host().environment;
    variables["PATH"] = os::join_path_list(safe_program_folders(policy));
    return std::string(trim(os::capture(arguments, variables, "/", {}, true).output));
}

/// The lines that choose a key or where the public ones are kept. Others may hold a passphrase.
std::string harmless_gpg_options(const std::string& text) {
    constexpr auto kept = std::to_array<std::string_view>(
        {"default-key", "local-user", "trusted-key", "trust-model", "use-keyboxd"});
    std::string options;
    for (const std::string_view line : split(text, "\r\n")) {
        const auto words = split(line, " \t");
        if (!words.empty() && std::ranges::contains(kept, words[0])) (options += line) += '\n';
    }
    return options;
}

} // namespace

void give_gpg_home(const EffectivePolicy& outermost, os::Environment& variables,
                   GivenFiles& files) {
    const auto is_from_module = [](const Setting& setting) {
        return setting.name == "GNUPGHOME" && setting.origin.is_standard;
    };
    if (!variables.contains("GNUPGHOME") ||
        std::ranges::none_of(outermost.bound().settings, is_from_module))
        return;
    const Host& host = outermost.host();
    const std::string home = host.absolute(host.first_set({"GNUPGHOME"}, "~/.gnupg"));
    if (can_be_tampered_with(outermost, join_path(home, "gpg-agent.conf")))
        throw Error("`use auth/gpg` would start an agent whose settings the command can change",
                    "keep " + ticked(home) + " outside the folders that may be written");
    const auto text_of_users = [&](std::string_view name) {
        const std::string path = join_path(home, name);
        const Decision decision =
            outermost.evaluator().decide(outermost.access_to(Action::read, path));
        const bool is_safe =
            decision.reason != Decision::Reason::denied && !can_be_tampered_with(outermost, path);
        return is_safe && path_exists(path) ? os::read_file(path, std::size_t{256} << 20U) : "";
    };
    for (const std::string name :
         {"pubring.kbx", "pubring.gpg", "public-keys.d/pubring.db", "trustdb.gpg"}) {
        if (std::string text = text_of_users(name); !text.empty())
            files.add("gnupg/" + name, std::move(text));
    }
    files.add("gnupg/common.conf", harmless_gpg_options(text_of_users("common.conf")));
    files.add("gnupg/gpg.conf", harmless_gpg_options(text_of_users("gpg.conf")));

    ask_gpgconf(outermost, {"--launch", "gpg-agent"});
    // GnuPG takes a file like this for a link to a socket.
    const std::string link =
        "%Assuan%\nsocket=" + ask_gpgconf(outermost, {"--list-dirs", "agent-extra-socket"}) + "\n";
    variables["GNUPGHOME"] = parent_of(files.add("gnupg/S.gpg-agent", link));
}

} // namespace cordon
