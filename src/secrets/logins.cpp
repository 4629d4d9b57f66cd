#include "secrets/logins.hpp"

#include "os/process.hpp"
#include "policy/helpers.hpp"
#include "secrets/tool_settings.hpp"
#include "secrets/values.hpp"
#include "support/url.hpp"

namespace cordon {
namespace {

std::vector<HostPattern> host_of(const Url& url) {
    return {HostPattern::parse(join_port(url.host, std::to_string(url.port)))};
}

/// `address` with a placeholder in place of its password, or of a token that stands as its user.
std::string protect_url(const std::string& address, std::string_view netrc, Secrets& secrets) {
    auto url = Url::parse(address);
    if (!url) throw Error("an address in the tool's settings cannot be read");
    if (const auto listed = url->password.empty() ? netrc_login(netrc, url->host) : std::nullopt)
        std::tie(url->user, url->password) = *listed;
    std::string login;
    if (!url->password.empty()) {
        login = replace_all(replace_all(url->user, "%", "%25"), "@", "%40") + ":" +
                secrets.protect("a password", url->password, host_of(*url)) + "@";
    } else if (!url->user.empty()) {
        login = secrets.protect("a token", url->user, host_of(*url)) + "@";
    }
    return url->scheme + "://" + login + url->authority + url->target;
}

} // namespace

GitCredentialSource::GitCredentialSource(const EffectivePolicy& policy)
    : environment_(helper_environment(policy)) {
    const auto git =
        find_program(policy, os::current_system() == System::windows ? "git.exe" : "git");
    if (!git) throw Error("git is not on PATH");
    git_ = *git;
    read_credential_file(policy, join_path(policy.host().home, ".git-credentials"));
    environment_["GIT_TERMINAL_PROMPT"] = "0";
    environment_["GIT_ASKPASS"] = "";
    environment_["GCM_INTERACTIVE"] = "never";
}

std::optional<Credential> GitCredentialSource::login_for(const Access& access) const {
    const std::string host = access.port == 443 ? access.subject : access.target();
    const os::Captured result = os::capture({git_, "credential", "fill"}, environment_, "/",
                                            "protocol=https\nhost=" + host + "\n\n", true);
    Credential login{"", "", ""};
    for (const std::string_view line : split(result.output, "\r\n")) {
        if (line.starts_with("username=")) login.user = line.substr(9);
        if (line.starts_with("password=")) login.value = line.substr(9);
    }
    return result.status == 0 && !login.value.empty() ? std::optional(login) : std::nullopt;
}

void offer_npm_logins(const EffectivePolicy& policy, Secrets& secrets) {
    const std::string path = npmrc_path(policy.host());
    const os::Environment variables = helper_environment(policy);
    std::string npmrc;
    for (const auto& [key, written] :
         read_ini(read_credential_file(policy, path).value_or(""), "=")) {
        const std::string value = with_npm_variables(variables, written);
        const std::string name = key.substr(key.rfind(':') + 1);
        const auto registry = key.starts_with("//")
                                  ? Url::parse("https:" + key.substr(0, key.rfind(':')))
                                  : std::nullopt;
        std::string shown;
        if (name == "registry" && !value.empty()) {
            shown = protect_url(value, "", secrets);
        } else if (!registry || value.empty()) {
            continue;
        } else if (name == "_authToken" || name == "_auth") {
            shown = secrets.protect(key, value, host_of(*registry));
        } else if (name == "_password") {
            shown = to_base64(secrets.protect(key, from_base64(value), host_of(*registry)));
        } else if (name == "username" || name == "email") {
            shown = value;
        }
        if (!shown.empty()) npmrc += fmt::format("{}={}\n", key, shown);
    }
    secrets.set_variable("NPM_CONFIG_USERCONFIG", secrets.files.add("npmrc", npmrc));
}

void offer_pypi_logins(const EffectivePolicy& policy, Secrets& secrets) {
    const Host& host = policy.host();
    os::Environment settings = read_pip_config(host, [&](const std::string& path) {
        return read_credential_file(policy, path).value_or("");
    });
    const std::string netrc =
        read_credential_file(policy, host.absolute(host.first_set({"NETRC"}, "~/.netrc")))
            .value_or("");
    for (const char* suffix : {"INDEX_URL", "EXTRA_INDEX_URL"}) {
        const std::string for_pip = std::string("PIP_") + suffix;
        const std::string for_uv = std::string("UV_") + suffix;
        const std::string written = host.first_set({for_pip, for_uv}, settings[for_pip]);
        std::vector<std::string> addresses;
        for (const std::string_view address : split(written, " \t"))
            addresses.push_back(protect_url(std::string(address), netrc, secrets));
        if (addresses.empty()) continue;
        secrets.set_variable(for_pip, join(addresses, " "));
        secrets.set_variable(for_uv, join(addresses, " "));
    }
}

} // namespace cordon
