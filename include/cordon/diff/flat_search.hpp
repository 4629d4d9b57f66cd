#pragma once

#include "cordon/diff/comparison.hpp"

namespace cordon::detail {

/// Finds widened connections, ports and names. Each of these spaces falls into a few classes that
/// both policies treat alike, so trying one member of each class is exact.
class FlatSearch {
public:
    explicit FlatSearch(Comparison& comparison) : comparison_(comparison) {
        for (const Evaluator* side : {&comparison.from, &comparison.to}) {
            for (const Rule& rule : side->policy().rules) {
                if (takes_paths(rule.action)) continue;
                for_each_target(rule, [&](const Hit& hit) { note(hit, side == &comparison.to); });
            }
        }
        for (const Networks* guarded : {&networks::lan(), &networks::always_guarded()})
            note_edges(*guarded);
        note_edges(networks::list("192.0.2.0/24 2001:db8::/32 0.0.0.0/0 64:ff9b::/96"));
    }

    std::optional<Access> run(const Hit& changed) {
        if (const auto* host = std::get_if<HostPattern>(changed.target)) return connection(*host);
        if (const auto* ports = std::get_if<PortRange>(changed.target)) return listener(*ports);
        return name(changed);
    }

private:
    void note(const Hit& hit, bool is_in_to) {
        if (const auto* host = std::get_if<HostPattern>(hit.target)) {
            note_edges(host->networks);
            if (host->networks.empty() && !host->name.empty()) hosts_.insert(host->name);
        } else if (const auto* ports = std::get_if<PortRange>(hit.target)) {
            listen_ports_.insert({ports->first, ports->last + 1U});
        } else {
            globs_[hit.rule->action].emplace_back(hit, is_in_to);
        }
    }

    void note_edges(const Networks& blocks) {
        for (const Network& block : blocks) {
            Address after = block.first;
            // Adds one at the last bit of the prefix.
            unsigned carry = block.bits == 0 ? 0 : 0x80U >> ((block.bits - 1) % 8);
            for (std::size_t i = (block.bits + 7) / 8; i-- > 0; carry >>= 8U) {
                carry += after.bytes.at(i);
                after.bytes.at(i) = static_cast<std::uint8_t>(carry);
            }
            Address second = block.first;
            second.bytes[15] |= block.bits < 127 ? 1 : 0;
            addresses_.insert({second, block.first, after});
        }
    }

    /// A name directly beneath `parent` that no rule mentions.
    [[nodiscard]] std::string fresh_beneath(const std::string& parent) const {
        std::string host = "x." + parent;
        while (hosts_.contains(host)) host.insert(0, "x");
        return host;
    }

    std::optional<Access> on_some_port(Access access, const HostPattern& changed) {
        std::set<unsigned> edges{1, 80, 81, 444};
        for (const Evaluator* side : {&comparison_.from, &comparison_.to}) {
            for (const Hit& hit : side->hosts().find(access.subject, access.address)) {
                const auto ports = std::get<HostPattern>(*hit.target).ports.value_or(PortRange{});
                edges.insert({ports.first, ports.last + 1U});
            }
        }
        std::vector<unsigned> ports{443};
        ports.insert(ports.end(), edges.begin(), edges.lower_bound(65536));
        for (const unsigned port : ports) {
            access.port = static_cast<std::uint16_t>(port);
            if (changed.matches_port(access.port) && comparison_.widens(access)) return access;
        }
        return std::nullopt;
    }

    std::optional<Access> connection(const HostPattern& changed) {
        const bool by_address = !changed.networks.empty();
        std::vector<Address> addresses;
        std::ranges::copy_if(addresses_, std::back_inserter(addresses),
                             [&](const Address& address) {
                                 return effective_address(address) == address &&
                                        (!by_address || covers(changed.networks, {address}));
                             });
        std::stable_partition(addresses.begin(), addresses.end(),
                              [](const Address& a) { return a.is_v4() && a.bytes[15] == 1; });

        const auto try_host = [&](const std::string& host) -> std::optional<Access> {
            if (!by_address && !changed.matches_name(host)) return std::nullopt;
            auto found = by_address ? std::nullopt : on_some_port({Action::connect, host}, changed);
            for (auto address = addresses.begin(); !found && address != addresses.end();
                 ++address) {
                found = on_some_port(
                    {Action::connect, host.empty() ? address->text() : host, 0, *address}, changed);
            }
            return found;
        };
        if (changed.kind == HostPattern::Kind::name) return try_host(changed.name);
        const std::string own = by_address || changed.name.empty() ? "example" : changed.name;
        // The empty name stands for a connection made by address.
        for (const std::string& host : {by_address ? "" : own, fresh_beneath(own), std::string()}) {
            if (auto found = try_host(host)) return found;
        }
        for (const std::string& known : hosts_) {
            if (auto found = try_host(known)) return found;
            if (auto found = try_host(fresh_beneath(known))) return found;
        }
        return std::nullopt;
    }

    std::optional<Access> listener(PortRange changed) {
        for (auto port = listen_ports_.lower_bound(changed.first); *port <= changed.last; ++port) {
            const Access access{Action::listen, "", static_cast<std::uint16_t>(*port)};
            if (comparison_.widens(access)) return access;
        }
        return std::nullopt;
    }

    std::optional<Access> name(const Hit& changed) {
        const Glob& glob = std::get<Glob>(*changed.target);
        const Action action = changed.rule->action;
        if (const Access sample{action, glob.example()}; comparison_.widens(sample)) return sample;
        if (glob.is_literal()) return std::nullopt;

        std::vector<const Glob*> globs;
        std::set<std::string_view> listed;
        std::size_t unwanted = 0;
        for (const bool cancelling : {true, false}) {
            for (const auto& [hit, is_in_to] : globs_[action]) {
                const Glob& other = std::get<Glob>(*hit.target);
                const bool cancels =
                    is_in_to && hit.rule->except.empty() && comparison_.cancels(hit, changed);
                if (cancels == cancelling && listed.insert(other.text()).second)
                    globs.push_back(&other);
            }
            if (cancelling) unwanted = globs.size();
        }
        for (const std::string& candidate : name_classes(globs, comparison_.budget, unwanted)) {
            if (const Access access{action, candidate};
                glob.matches(candidate) && comparison_.widens(access)) {
                return access;
            }
        }
        return std::nullopt;
    }

    Comparison& comparison_;
    std::set<std::string> hosts_;
    std::set<Address> addresses_;
    std::set<unsigned> listen_ports_;
    std::map<Action, std::vector<std::pair<Hit, bool>>> globs_;
};

} // namespace cordon::detail
