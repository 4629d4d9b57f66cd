#include "secrets/logins.hpp"

#include "os/process.hpp"
#include "secrets/values.hpp"
#include "url.hpp"

namespace cordon {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// The `key = value` lines of an INI file. An indented line goes on with the value above it.
Pairs read_ini(std::string_view text, std::string_view separators) {
    Pairs pairs;
    for (const std::string_view line : split(text, "\r\n")) {
        const std::string_view content = trim(line);
        if (content.empty() || std::string_view("#;[").find(content[0]) != std::string_view::npos)
            continue;
        const auto at = content.find_first_of(separators);
        if (content.data() != line.data() && !pairs.empty() &&
            (at == std::string_view::npos || content.substr(at).starts_with("://"))) {
            (pairs.back().second += ' ') += content;
        } else if (at != std::string_view::npos) {
            std::string_view value = trim(content.substr(at + 1));
            if (value.size() > 1 && (value[0] == '"' || value[0] == '\'') &&
                value.back() == value[0])
                value = value.substr(1, value.size() - 2);
            pairs.emplace_back(trim(content.substr(0, at)), value);
        }
    }
    return pairs;
}

std::vector<HostPattern> host_of(const Url& url) {
    return {HostPattern::parse(join_port(url.host, std::to_string(url.port)))};
}

std::string with_npm_variables(os::Environment& variables, std::string value) {
    for (std::size_t at = 0, end = 0; (at = value.find("${", at)) != std::string::npos &&
                                      (end = value.find('}', at)) != std::string::npos;) {
        const std::string expansion = variables[value.substr(at + 2, end - at - 2)];
        value.replace(at, end + 1 - at, expansion);
        at += expansion.size();
    }
    return value;
}

void fill_from_netrc(std::string_view netrc, Url& url) {
    const auto words = split(netrc, " \t\r\n");
    bool is_wanted = false;
    for (std::size_t i = 0; i + 1 < words.size(); ++i) {
        if (words[i] == "machine" || words[i] == "default")
            is_wanted = words[i] == "machine" && lowercase(words[i + 1]) == lowercase(url.host);
        if (is_wanted && words[i] == "login") url.user = words[++i];
        if (is_wanted && words[i] == "password" && i + 1 < words.size()) url.password = words[++i];
    }
}

/// `address` with a placeholder in place of its password, or of a token that stands as its user.
std::string protect_url(const std::string& address, std::string_view netrc, Secrets& secrets) {
    auto url = Url::parse(address);
    if (!url) throw Error("an address in the tool's settings cannot be read");
    if (url->password.empty()) fill_from_netrc(netrc, *url);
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

GitCredentialSource::GitCredentialSource(Context& context)
    : environment_(helper_environment(context)) {
    const auto git =
        context.find_program(os::current_system() == System::windows ? "git.exe" : "git");
    if (!git) throw Error("git is not on PATH");
    git_ = *git;
    read_credential_file(context, join_path(context.host.home, ".git-credentials"));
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

void offer_npm_logins(Context& context, Secrets& secrets) {
    const Host& host = context.host;
    const std::string path = host.absolute(
        host.first_set({"NPM_CONFIG_USERCONFIG", "npm_config_userconfig"}, "~/.npmrc"));
    os::Environment variables = helper_environment(context);
    std::string npmrc;
    for (const auto& [key, written] :
         read_ini(read_credential_file(context, path).value_or(""), "=")) {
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
    secrets.set_variable("NPM_CONFIG_USERCONFIG", secrets.add_file("npmrc", npmrc));
}

void offer_pypi_logins(Context& context, Secrets& secrets) {
    const Host& host = context.host;
    std::map<std::string, std::string> settings;
    for (const std::string& path : {join_path(host.home, ".pip/pip.conf"),
                                    join_path(parent_of(host.config_dir), "pip/pip.conf"),
                                    host.variable("PIP_CONFIG_FILE")}) {
        if (path.empty()) continue;
        for (const auto& [key, value] :
             read_ini(read_credential_file(context, host.absolute(path)).value_or(""), "=:")) {
            settings[replace_all(key, "_", "-")] = value;
        }
    }
    const std::string netrc =
        read_credential_file(context, host.absolute(host.first_set({"NETRC"}, "~/.netrc")))
            .value_or("");
    for (const auto& [key, suffix] :
         {std::pair("index-url", "INDEX_URL"), std::pair("extra-index-url", "EXTRA_INDEX_URL")}) {
        const std::string for_pip = std::string("PIP_") + suffix;
        const std::string for_uv = std::string("UV_") + suffix;
        const std::string written = host.first_set({for_pip, for_uv}, settings[key]);
        std::vector<std::string> addresses;
        for (const std::string_view address : split(written, " \t"))
            addresses.push_back(protect_url(std::string(address), netrc, secrets));
        if (addresses.empty()) continue;
        secrets.set_variable(for_pip, join(addresses, " "));
        secrets.set_variable(for_uv, join(addresses, " "));
    }
}

} // namespace cordon
