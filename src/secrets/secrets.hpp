#pragma once

#include "cordon/access.hpp"
#include "secrets/given_files.hpp"
#include "tls/loader.hpp"

#include <map>
#include <memory>
#include <mutex>

namespace cordon {

class EffectivePolicy;
struct Secret;

/// A secret that comes from no `secret` statement, such as an agent's own key.
struct SuppliedSecret {
    std::string variable; ///< It gets the placeholder. Empty where a file has that already.
    std::vector<HostPattern> hosts;
    Credential credential;
    bool goes_in_clear = false; ///< Its owner has chosen to send it by plain HTTP.
};

/// A run's secrets: their real values, which stay here, and what the command gets in their place.
class Secrets {
public:
    /// Reads every value that can be read now. Throws if one is missing.
    Secrets(const EffectivePolicy& policy, const std::vector<Secret>& wanted,
            const std::vector<SuppliedSecret>& supplied, GivenFiles& files);
    Secrets(const Secrets&) = delete;
    Secrets& operator=(const Secrets&) = delete;

    /// Puts in the placeholders and the certificates, and takes out any other copy of a real value.
    void apply_to(os::Environment& environment) const;
    /// `text` with each real value replaced by a mark.
    [[nodiscard]] std::string redact(std::string text) const;

    /// Work that must be done before credentials_for(`access`), if there is any. It may block.
    [[nodiscard]] std::function<void()> pending_lookup(const Access& access) const;
    [[nodiscard]] std::vector<Credential> credentials_for(const Access& access) const;
    /// Those of them that may go into a request with no TLS.
    [[nodiscard]] std::vector<Credential> clear_credentials_for(const Access& access) const;
    [[nodiscard]] TlsModule& tls() const { return *tls_; }

    /// Returns a fresh placeholder for `value`.
    std::string protect(const std::string& name, const std::string& value,
                        std::vector<HostPattern> hosts);
    void set_variable(const std::string& name, std::string value) {
        variables_[name] = std::move(value);
    }

    GivenFiles& files;

private:
    struct Entry {
        std::vector<HostPattern> hosts;
        Credential credential;
        bool goes_in_clear = false;

        [[nodiscard]] bool is_for(const Access& access) const {
            return std::ranges::any_of(hosts,
                                       [&](const auto& host) { return access.matches(host); });
        }
    };
    struct GitLogins;

    void add(const EffectivePolicy& policy, const Secret& secret);
    void offer_git_logins(const EffectivePolicy& policy, const std::string& variable);
    void trust_authority(const std::string& bundle, const std::string& for_node);

    std::vector<Entry> entries_;
    std::shared_ptr<GitLogins> git_;
    std::map<std::string, std::string> variables_;
    OwnedTlsModule tls_{nullptr, nullptr};
};

} // namespace cordon
