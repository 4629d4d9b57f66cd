#pragma once

#include "cordon/plugin/request.hpp"

namespace cordon::seatbelt {

/// A deny-by-default profile for one request.
class Profile {
public:
    /// Gives the verdicts.
    Profile(const plugin::Request& request, const plugin::Verdicts& verdicts);

    /// `proxy_port` is the only way out. Refusals carry `tag` in the system log.
    [[nodiscard]] std::string text(std::uint16_t proxy_port, const std::string& tag) const;

private:
    void add_grant(const Rule& rule, const plugin::Verdicts& verdicts);
    void add_restriction(const Rule& rule, const plugin::Verdicts& verdicts);
    void add(const Rule& rule, const plugin::Verdicts& verdicts);
    void add_servers(const Rule& rule, const plugin::Verdicts& verdicts);

    const plugin::Request& request_;
    // The last rule that matches wins, so the parts go in this order.
    std::string grants_;
    std::string guards_;
    std::string openings_;
    std::string denials_;
};

} // namespace cordon::seatbelt
