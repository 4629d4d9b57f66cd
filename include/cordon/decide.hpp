#pragma once

#include "cordon/access.hpp"
#include "cordon/index/hit.hpp"

#include <tuple>

namespace cordon {

struct Decision {
    enum class Reason {
        granted,
        asked,
        denied,
        guarded,
        guarded_address, ///< Loopback, link-local, metadata, private, or this machine's own.
        not_granted,
    };

    Reason reason = Reason::not_granted;
    const Rule* rule = nullptr; ///< The rule that settled it, if one did.

    [[nodiscard]] bool allowed() const { return reason == Reason::granted; }
    /// Closed by a rule, not merely left out.
    [[nodiscard]] bool is_closed() const {
        return reason == Reason::denied || reason == Reason::guarded;
    }

    /// `allow`, `ask` or `deny`.
    [[nodiscard]] Effect outcome() const {
        return allowed() ? Effect::allow : reason == Reason::asked ? Effect::ask : Effect::deny;
    }
};

namespace detail {

/// Of two rules with the same say, the one that a person most needs to hear about.
inline const Rule* foremost(const Rule* a, const Rule* b) {
    if (a == nullptr) return b;
    const auto rank = [](const Rule* r) {
        return std::tuple(r->origin.is_standard, r->origin.layer, r);
    };
    return rank(b) < rank(a) ? b : a;
}

/// Whether `granted` names the dialled address closely enough to pass the guards that always hold.
inline bool opens_address(const HostPattern& granted, const Access& access) {
    if (!access.address) return true;
    const Address address = effective_address(*access.address);
    const auto block = std::ranges::find_if(granted.networks,
                                            [&](const Network& n) { return n.contains(address); });
    const auto opens = [&](const Network& guard) {
        return !guard.contains(address) ||
               (block != granted.networks.end() && guard.contains(*block));
    };
    if (access.is_own_address && !is_loopback(address) && !opens({address})) return false;
    return std::ranges::all_of(networks::always_guarded(), opens) &&
           (granted.kind == HostPattern::Kind::name || std::ranges::all_of(networks::lan(), opens));
}

} // namespace detail

/// The one function that decides. `hits` are the targets and exceptions that the access matches, in
/// any order; Evaluator finds them.
inline Decision decide(const Access& access, const Hits& hits) {
    using Reason = Decision::Reason;
    std::vector<const Rule*> excepted;
    for (const Hit& hit : hits) {
        if (hit.is_exception) excepted.push_back(hit.rule);
    }
    std::ranges::sort(excepted);
    const auto counts = [&](const Hit& hit) {
        return hit.bears_on(access.action) && !std::ranges::binary_search(excepted, hit.rule);
    };

    const Rule* denial = nullptr;
    const Rule* any_guard = nullptr;
    std::vector<const Hit*> guards;
    for (const Hit& hit : hits) {
        if (grants(hit.rule->effect) || !counts(hit)) continue;
        const bool denies = hit.rule->effect == Effect::deny;
        const Rule*& foremost = denies ? denial : any_guard;
        foremost = detail::foremost(foremost, hit.rule);
        if (!denies) guards.push_back(&hit);
    }
    if (denial != nullptr) return {Reason::denied, denial};
    if (access.action == Action::secret || access.action == Action::bypass)
        return {Reason::granted};

    const Rule* grant = nullptr;
    const Rule* question = nullptr;
    const Rule* obstacle = nullptr;
    bool address_in_the_way = false;
    for (const Hit& hit : hits) {
        if (!grants(hit.rule->effect) || !counts(hit)) continue;
        bool passes = true;
        for (const Hit* guard : guards) {
            if (lies_inside(*hit.target, *guard->target)) continue;
            obstacle = detail::foremost(obstacle, guard->rule);
            passes = false;
        }
        const auto* host = std::get_if<HostPattern>(hit.target);
        if (host != nullptr && !detail::opens_address(*host, access)) {
            address_in_the_way = true;
        } else if (passes) {
            // `ask write` lets a file be read with no question.
            const bool asks = hit.rule->effect == Effect::ask && hit.rule->action == access.action;
            const Rule*& foremost = asks ? question : grant;
            foremost = detail::foremost(foremost, hit.rule);
        }
    }
    if (grant != nullptr) return {Reason::granted, grant};
    if (question != nullptr) return {Reason::asked, question};
    if (any_guard != nullptr) return {Reason::guarded, obstacle != nullptr ? obstacle : any_guard};
    return {address_in_the_way ? Reason::guarded_address : Reason::not_granted};
}

} // namespace cordon
