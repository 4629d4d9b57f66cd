#pragma once

#include "linux/common/channel.hpp"

namespace cordon::sandbox {

/// The earlier sandboxes of this one's session. Their policies are no wider than its own, so its
/// commands gain nothing by using their processes and servers. Only their wardens know those.
class SandboxesBeneath {
public:
    explicit SandboxesBeneath(std::vector<message::Descriptor> channels = {}) {
        for (message::Descriptor& channel : channels) wardens_.emplace_back(channel.take());
    }

    // Each of these returns whether its target is theirs.

    /// `target` is a process, or a negated group.
    [[nodiscard]] bool signal(pid_t target, int signal) const {
        return any_agrees([&] { return message::SignalProcesses{target, signal}; });
    }
    /// Before `client` connects there.
    [[nodiscard]] bool admit(const Fd& client, const Address& address, std::uint16_t port) const {
        return any_agrees(
            [&] { return message::AdmitClient{address, port, message::lend(client)}; });
    }
    [[nodiscard]] bool serve_socket(const Fd& file) const {
        return any_agrees([&] { return message::ServesSocket{message::lend(file)}; });
    }

private:
    template <class MakeQuestion>
    [[nodiscard]] bool any_agrees(MakeQuestion question) const {
        return std::ranges::any_of(
            wardens_, [&](const Channel& warden) { return warden.error_from(question()) == 0; });
    }

    std::vector<Channel> wardens_;
};

} // namespace cordon::sandbox
