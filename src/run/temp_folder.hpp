#pragma once

#include "os/files.hpp"
#include "policy/effective_policy.hpp"

namespace cordon {

/// $TMP on the host. A run's own is removed with this object; a session's stays for its next
/// command.
class TempFolder {
public:
    explicit TempFolder(const Project& project);
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    ~TempFolder();

private:
    const Places& places_;
    std::optional<os::Claim> claim_;
};

} // namespace cordon
