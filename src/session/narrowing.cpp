#include "session/narrowing.hpp"

#include "cordon/diff.hpp"
#include "cordon/intersection.hpp"
#include "review/explanation.hpp"

namespace cordon::session {
namespace {

/// `policy` as it would have been bound with another $TMP.
BoundPolicy with_temp_dir(BoundPolicy policy, const AbsolutePath& before,
                          const AbsolutePath& after) {
    const std::string old_text = Glob::escape(before);
    for (Rule& rule : policy.rules) {
        if (!takes_paths(rule.action)) continue;
        for (std::vector<Target>* targets : {&rule.targets, &rule.except}) {
            for (Target& target : *targets) {
                if (const std::string text = text_of(target); is_within(text, old_text))
                    target = PathPattern(Glob::escape(after) + text.substr(old_text.size()));
            }
        }
    }
    return policy;
}

/// The outer policy says where each comes from. It goes to the hosts that both name.
std::vector<Secret> common_secrets(const BoundPolicy& outer, const BoundPolicy& inner) {
    std::vector<Secret> common;
    for (const Secret& wanted : inner.secrets) {
        if (!std::ranges::contains(outer.secrets, wanted.name, &Secret::name)) {
            throw Error(printable(wanted.origin.place()) + ": the policy outside has no secret " +
                            ticked(wanted.name),
                        "add the same statement to that policy");
        }
        for (Secret secret : outer.secrets) {
            if (secret.name != wanted.name) continue;
            for (const HostPattern& theirs : std::exchange(secret.hosts, {})) {
                for (const HostPattern& ours : wanted.hosts) {
                    if (contains(theirs, ours) || contains(ours, theirs))
                        secret.hosts.push_back(contains(theirs, ours) ? ours : theirs);
                }
            }
            if (!secret.hosts.empty() || (!secret.login.empty() && wanted.hosts.empty()))
                common.push_back(std::move(secret));
        }
    }
    return common;
}

std::vector<Limit> lowest_limits(const BoundPolicy& outer, const BoundPolicy& inner) {
    std::map<Resource, Limit> lowest;
    for (const Limit& limit : outer.limits) {
        // A second sandbox would have a second allowance.
        if (limit.resource != Resource::time) {
            throw Error("the policy outside has `limit " + word_for(limit.resource) + "` (" +
                            printable(limit.origin.place()) +
                            "), which cannot be shared with a sandbox inside",
                        "run the command without `cordon run`; it is confined already");
        }
        lowest.emplace(limit.resource, limit);
    }
    for (const Limit& limit : inner.limits) {
        Limit& known = lowest.emplace(limit.resource, limit).first->second;
        if (limit.value < known.value) known = limit;
    }
    std::vector<Limit> limits;
    for (auto& entry : lowest) limits.push_back(std::move(entry.second));
    return limits;
}

} // namespace

SharedPolicy narrowed_policy(const EffectivePolicy& outer, const Request& request,
                             const AbsolutePath& folder) {
    Project project = outer.project();
    project.options.session = request.options.session;
    project.options.rules = request.options.rules;
    project.options.read_only = request.options.read_only;
    project.host.working_dir = AbsolutePath(request.working_dir);
    project.places.session_dir = folder;
    project.places.temp_dir = folder / "tmp";
    project.places.speller = speller_for(project.host, project.places);

    const Evaluator ceiling(
        with_temp_dir(outer.bound(), outer.places().temp_dir, project.places.temp_dir));
    const BoundPolicy& inner = request.inner_policy;
    BoundPolicy both{.rules = intersection(ceiling, Evaluator(inner)),
                     .secrets = common_secrets(ceiling.policy(), inner),
                     .limits = lowest_limits(ceiling.policy(), inner),
                     .backend_requirements = ceiling.policy().backend_requirements};
    std::ranges::copy(inner.backend_requirements, std::back_inserter(both.backend_requirements));
    auto policy =
        std::make_shared<const EffectivePolicy>(outer.rebound(std::move(project), std::move(both)));

    // The function that trust relies on has the last word.
    for (const Change& gain : widenings(ceiling, policy->evaluator())) {
        if (!gain.example) continue;
        throw Error(
            "this policy and the one outside cannot be combined: together they would grant " +
                grant_behind(gain, policy->places()),
            "write that rule as the policy outside does");
    }
    return policy;
}

} // namespace cordon::session
