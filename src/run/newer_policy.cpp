#include "run/newer_policy.hpp"

#include "trust/record.hpp"

namespace cordon {
namespace {

bool has_changed_on_disk(const EffectivePolicy& policy) {
    const Overlay files = TrustRecord::of(policy).files;
    if (files.empty()) {
        return !policy.project().options.bypass &&
               os::kind_of(policy.places().workspace / policy_file_name) != os::Kind::missing;
    }
    return std::ranges::any_of(files, [](const auto& file) {
        // A pipe has been read already, and cannot be read again.
        return os::kind_of(real_path(file.first)) == os::Kind::file &&
               without_bom(os::read_or_empty(file.first)) != file.second;
    });
}

} // namespace

const Evaluator* NewerPolicy::rules() {
    try {
        if (has_changed_on_disk(since_.empty() ? at_launch_ : since_.back())) {
            EffectivePolicy now = load_policy(at_launch_.project().options, at_launch_.host());
            // An edit alone is no consent, even to a policy that was named.
            if (read_trust_record(now.project()) == TrustRecord::of(now) &&
                now.places().workspace == at_launch_.places().workspace)
                since_.push_back(std::move(now));
        }
    } catch (const Error&) { // NOLINT(*-empty-catch): the next launch says what is wrong with it.
    }
    return since_.empty() ? nullptr : &since_.back().evaluator();
}

} // namespace cordon
