#pragma once

#include "support/url.hpp"
#include "tls/module.hpp"

namespace cordon::tls {

/// Swaps placeholders for real values on the way out, and back again on the way in.
class Substitution {
public:
    explicit Substitution(std::vector<Credential> credentials)
        : credentials_(std::move(credentials)) {
        for (const Credential& credential : credentials_)
            hide(credential.value, credential.placeholder);
    }

    /// Call before each request, since a connection can outlast a login.
    void take_newest_values() {
        for (Credential& credential : credentials_) {
            if (!credential.newest) continue;
            credential.value = credential.newest();
            hide(credential.value, credential.placeholder);
        }
    }

    /// A request header's value, as the server should get it.
    std::string outgoing(std::string_view value) {
        if (!lowercase(value.substr(0, 6)).starts_with("basic ")) return filled(std::string(value));
        const std::string_view encoded = trim(value.substr(6));
        const std::string login = from_base64(encoded);
        std::string real = filled(login);
        if (real == login) return filled(std::string(value));
        for (const Credential& credential : credentials_) {
            if (credential.user && login.ends_with(":" + credential.placeholder))
                real = *credential.user + ":" + credential.value;
        }
        // A server that echoes the header would give the secret away in this form too.
        const std::string real_encoded = to_base64(real);
        hide(real_encoded.substr(0, real_encoded.find('=')), encoded.substr(0, encoded.find('=')));
        return "Basic " + real_encoded;
    }

    /// Replaces real values in `text`, which keeps its length.
    void scrub(std::string& text) const {
        for (const auto& [real, shown] : hidden_) text = replace_all(std::move(text), real, shown);
    }

    /// Scrubs a stream. `held` keeps an end that could be the start of a value, until more has
    /// come; nothing else is delayed.
    void scrub_part(std::string& part, std::string& held, bool is_last) const {
        part.insert(0, std::exchange(held, {}));
        scrub(part);
        std::size_t start = part.size();
        for (const auto& entry : hidden_) {
            const std::string& real = entry.first;
            for (auto at = part.size() - std::min(part.size(), real.size() - 1);
                 !is_last && (at = part.find(real[0], at)) < start; ++at) {
                if (real.starts_with(std::string_view(part).substr(at))) start = at;
            }
        }
        held = part.substr(start);
        part.resize(start);
    }

private:
    [[nodiscard]] std::string filled(std::string text) const {
        for (const Credential& credential : credentials_)
            text = replace_all(std::move(text), credential.placeholder, credential.value);
        return text;
    }

    void hide(const std::string& real, std::string_view placeholder) {
        constexpr std::size_t most_forms = 256;
        if (std::ranges::contains(hidden_, real, &std::pair<std::string, std::string>::first))
            return;
        if (hidden_.size() >= most_forms)
            throw Error("too many different logins on one connection");
        std::string shown(placeholder);
        shown.resize(real.size(), 'x');
        hidden_.emplace_back(real, std::move(shown));
    }

    std::vector<Credential> credentials_;
    std::vector<std::pair<std::string, std::string>> hidden_;
};

} // namespace cordon::tls
