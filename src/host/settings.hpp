#pragma once

#include "host/host.hpp"

#include <chrono>

namespace cordon {

struct PolicyServer {
    std::string url;
    std::string public_key; ///< Ed25519, as PEM or the base64 line inside it.
    bool requires_fresh = false;
    std::uint64_t minimum_serial = 0;
    std::chrono::seconds refresh_after{3600};
};

/// Each holds for one workspace. Of the user's and the organisation's values, the lower counts.
struct UndoSettings {
    bool is_enabled = true;
    std::optional<std::uint64_t> size;
    std::optional<std::int64_t> days;

    [[nodiscard]] std::uint64_t most_bytes() const {
        return size.value_or(std::uint64_t{4} << 30U);
    }
    [[nodiscard]] std::chrono::days longest_age() const {
        return std::chrono::days(days.value_or(7));
    }
};

/// config.toml: the organisation's values over the user's.
struct Settings {
    std::string backend;
    Paths plugin_folders;
    bool plugin_folders_are_users = false;
    std::string approver;
    bool offers_rerun = true;
    std::string audit_log;
    UndoSettings undo;
    std::chrono::milliseconds session_idle = std::chrono::hours(2);
    std::optional<std::string>
        proxy_url; ///< Empty means none, whatever the caller's variables say.
    std::optional<std::vector<std::string>> proxy_exceptions;
    std::optional<PolicyServer> policy_server;
    std::map<std::string, std::map<std::string, std::string>> of_backend;
};

Settings load_settings(const Host& host);

} // namespace cordon
