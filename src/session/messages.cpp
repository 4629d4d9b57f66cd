#include "session/messages.hpp"

namespace cordon::session {
namespace {

bool suits(const Target& target, Action action) {
    switch (target_kind_of(action)) {
    case TargetKind::paths: return std::holds_alternative<PathPattern>(target);
    case TargetKind::hosts: return std::holds_alternative<HostPattern>(target);
    case TargetKind::ports: return std::holds_alternative<PortRange>(target);
    case TargetKind::names:
    case TargetKind::nothing: break;
    }
    return std::holds_alternative<Glob>(target);
}

/// Whether the language could have given this.
bool is_well_formed(const BoundPolicy& policy) {
    const auto is_rule = [](const Rule& rule) {
        const auto suits_rule = [&](const Target& target) { return suits(target, rule.action); };
        const bool denies_writing = rule.effect == Effect::deny && rule.action == Action::write;
        return (denies_writing || !rule.is_for_private_folder) &&
               is_kind_of_rule(rule.effect, rule.action) &&
               std::ranges::all_of(rule.targets, suits_rule) &&
               std::ranges::all_of(rule.except, suits_rule);
    };
    const auto is_limit = [](const Limit& limit) {
        return limit.value > 0 && limit.value <= 1ULL << 50U;
    };
    return !policy.ignores_case && std::ranges::all_of(policy.rules, is_rule) &&
           std::ranges::all_of(policy.limits, is_limit);
}

} // namespace

Descriptor attach(const Request& request) {
    return Descriptor(posix::make_attachment(posix::encode(request)));
}

Request read_request(const Descriptor& attachment) {
    constexpr std::size_t most_bytes = 16 << 20;
    auto request = posix::decode<Request>(posix::read_attachment(attachment, most_bytes));
    if (request.argv.empty() || !is_well_formed(request.inner_policy))
        throw Error("the request for a command is malformed");
    return request;
}

} // namespace cordon::session
