#pragma once

#include "cordon/index/hit.hpp"

#include <map>
#include <unordered_map>

namespace cordon {

/// All host targets, found by a name's suffixes and an address's prefixes. Ports are left to the
/// caller.
class HostIndex {
public:
    void add(const Hit& hit) {
        const auto& pattern = std::get<HostPattern>(*hit.target);
        if (pattern.kind != HostPattern::Kind::addresses) by_suffix_[pattern.name].push_back(hit);
        for (const Network& network : pattern.networks) {
            by_network_[network].push_back(hit);
            prefix_lengths_.insert(network.bits);
        }
    }

    [[nodiscard]] Hits find(std::string_view host, const std::optional<Address>& address) const {
        Hits hits;
        for (std::string_view suffix = host;;) {
            if (const auto found = by_suffix_.find(suffix); found != by_suffix_.end()) {
                std::ranges::copy_if(found->second, std::back_inserter(hits), [&](const Hit& hit) {
                    return std::get<HostPattern>(*hit.target).matches_name(host);
                });
            }
            if (suffix.empty()) break;
            suffix.remove_prefix(std::min(suffix.find('.'), suffix.size() - 1) + 1);
        }
        if (!address) return hits;
        for (const unsigned bits : prefix_lengths_) {
            const auto found = by_network_.find({address->masked(bits), bits});
            if (found != by_network_.end() && found->first.contains(*address)) {
                hits.insert(hits.end(), found->second.begin(), found->second.end());
            }
        }
        return hits;
    }

private:
    std::unordered_map<std::string_view, Hits> by_suffix_; ///< `*` is under the empty suffix.
    std::map<Network, Hits> by_network_;
    std::set<unsigned> prefix_lengths_;
};

} // namespace cordon
