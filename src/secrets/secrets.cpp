#include "secrets/secrets.hpp"

#include "os/files.hpp"
#include "secrets/logins.hpp"
#include "secrets/values.hpp"
#include "tls/loader.hpp"

namespace cordon {

/// Git knows a login for a host only when asked, so it is asked at a host's first connection.
struct Secrets::GitLogins {
    GitCredentialSource source;
    std::string placeholder = "cordon" + os::random_text(34);
    std::mutex mutex = {};
    std::map<std::string, std::optional<Credential>> by_target = {};
};

Secrets::Secrets(const EffectivePolicy& policy, const std::vector<Secret>& wanted,
                 const std::vector<SuppliedSecret>& supplied, GivenFiles& files)
    : files(files) {
    for (const Secret& secret : wanted) {
        try {
            add(policy, secret);
        } catch (const Error& error) {
            throw Error(printable(secret.origin.place()) + ": secret " + secret.name + ": " +
                            error.what(),
                        error.help());
        }
    }
    for (const SuppliedSecret& secret : supplied) {
        entries_.push_back({secret.hosts, secret.credential, secret.goes_in_clear});
        if (!secret.variable.empty()) set_variable(secret.variable, secret.credential.placeholder);
    }
    const std::string bundle = read_trusted_certificates(policy.host());
    tls_ = load_tls_module(bundle);
    const std::string extra = policy.host().variable("NODE_EXTRA_CA_CERTS");
    trust_authority(bundle, extra.empty() ? "" : os::read_or_empty(policy.host().absolute(extra)));
}

void Secrets::add(const EffectivePolicy& policy, const Secret& secret) {
    if (secret.login == "git") return offer_git_logins(policy, secret.name);
    if (secret.login == "npm") return offer_npm_logins(policy, *this);
    if (secret.login == "pypi") return offer_pypi_logins(policy, *this);
    const std::string value = read_secret_value(policy, secret);
    // Several statements may send one secret to more hosts, and the variable holds one placeholder.
    const auto known = std::ranges::find_if(entries_, [&](const Entry& entry) {
        return entry.credential.placeholder == variables_[secret.name];
    });
    if (known == entries_.end())
        return set_variable(secret.name, protect(secret.name, value, secret.hosts));
    if (known->credential.value != value)
        throw Error("another statement gives it a different value");
    known->hosts.insert(known->hosts.end(), secret.hosts.begin(), secret.hosts.end());
}

std::string Secrets::protect(const std::string& name, const std::string& value,
                             std::vector<HostPattern> hosts) {
    require_header_safe(name, value);
    // Of the same length, so that no message changes size.
    std::string placeholder = value.size() >= 24 ? "cordon" : "";
    placeholder += os::random_text(value.size() - placeholder.size());
    entries_.push_back({std::move(hosts), {placeholder, value}});
    return placeholder;
}

void Secrets::apply_to(os::Environment& environment) const {
    for (const Entry& entry : entries_) {
        // A short value turns up inside other text by chance.
        const std::string& value = entry.credential.value;
        std::erase_if(environment, [&](const auto& variable) {
            return value.size() < 12 ? variable.second == value : variable.second.contains(value);
        });
    }
    for (const auto& [name, value] : variables_) {
        std::string& passed = environment[name];
        const bool is_list = name == "JAVA_TOOL_OPTIONS" || name == "GIT_CONFIG_PARAMETERS";
        passed = is_list && !passed.empty() ? passed.append(" ").append(value) : value;
    }
}

void Secrets::offer_git_logins(const EffectivePolicy& policy, const std::string& variable) {
    if (!git_) git_.reset(new GitLogins{GitCredentialSource(policy)});
    set_variable(variable, git_->placeholder);
    // The empty helper clears the user's own, which could not reach their stores anyway.
    set_variable("GIT_CONFIG_PARAMETERS",
                 "'credential.helper=' 'credential.helper=!f() { test \"$1\" = get && "
                 "echo username=cordon && echo password=" +
                     git_->placeholder + "; }; f'");
}

void Secrets::trust_authority(const std::string& bundle, const std::string& for_node) {
    const TlsModule::Result authority = tls_->create_authority();
    if (!authority.problem.empty())
        throw Error("cannot make the run's certificate authority: " + authority.problem);
    const std::string all = authority.value + bundle + (for_node == bundle ? "" : "\n" + for_node);
    const std::string path = files.add("certificates.pem", all);
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
                             "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",
                             "npm_config_cafile", "DENO_CERT", "NIX_SSL_CERT_FILE"}) {
        set_variable(name, path);
    }
    // Node adds these to its own, and would spend long on a whole bundle at each start.
    set_variable("NODE_EXTRA_CA_CERTS",
                 files.add("more-certificates.pem", authority.value + for_node));
    set_variable("JAVA_TOOL_OPTIONS",
                 "-Djavax.net.ssl.trustStore=" +
                     files.add("certificates.jks", tls_->java_trust_store(all)));
}

std::function<void()> Secrets::pending_lookup(const Access& access) const {
    if (!git_) return {};
    const std::scoped_lock lock(git_->mutex);
    if (git_->by_target.contains(access.target())) return {};
    return [git = git_, access] {
        auto login = git->source.login_for(access);
        if (login) login->placeholder = git->placeholder;
        const std::scoped_lock storing(git->mutex);
        git->by_target[access.target()] = std::move(login);
    };
}

std::vector<Credential> Secrets::credentials_for(const Access& access) const {
    std::vector<Credential> credentials;
    for (const Entry& entry : entries_) {
        if (entry.is_for(access)) credentials.push_back(entry.credential);
    }
    if (!git_) return credentials;
    const std::scoped_lock lock(git_->mutex);
    if (const auto& login = git_->by_target[access.target()]) credentials.push_back(*login);
    return credentials;
}

std::vector<Credential> Secrets::clear_credentials_for(const Access& access) const {
    std::vector<Credential> credentials;
    for (const Entry& entry : entries_) {
        if (entry.goes_in_clear && entry.is_for(access)) credentials.push_back(entry.credential);
    }
    return credentials;
}

std::string Secrets::redact(std::string text) const {
    for (const Entry& entry : entries_)
        text = replace_all(std::move(text), entry.credential.value, "[secret]");
    return text;
}

} // namespace cordon
