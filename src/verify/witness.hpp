#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace cordon::verify {

/// A server of verify's own, which tells whether anything really arrived.
class Witness {
public:
    /// `operation` is connect or datagram, with a loopback `port` (zero for any), or socket, with a
    /// `path`. Throws if the address is taken.
    Witness(const std::string& operation, std::uint16_t port, const std::string& path);
    Witness(const Witness&) = delete;
    Witness& operator=(const Witness&) = delete;
    ~Witness();

    [[nodiscard]] std::string target() const;
    /// Whether something has arrived since the last call.
    bool was_reached();

private:
    struct Server;
    std::unique_ptr<Server> server_;
};

} // namespace cordon::verify
