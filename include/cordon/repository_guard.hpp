#pragma once

#include "cordon/evaluator.hpp"

/// A policy guards git's files by patterns such as `**/.git/hooks`. No pattern can name the hooks
/// of a bare repository, or those that a nested one's settings point to. Wherever the policy guards
/// a `.git`, those are guarded too, by the rule here.
namespace cordon {

inline const Rule& repository_guard() {
    static const Rule rule{Effect::guard,
                           Action::write,
                           {},
                           {},
                           "git on the host would run or obey it in this repository",
                           {"<builtin>",
                            5,
                            "guard write (what the broker finds as it goes)",
                            Layer::builtin,
                            false,
                            {}}};
    return rule;
}

/// The path by which to ask the policy whether it guards the repositories in `folder`.
inline AbsolutePath config_of_repository_in(const AbsolutePath& folder) {
    return folder / ".git/config";
}

/// Whether a folder has the entries by which git knows a bare repository. `has` takes a name.
template <class Has>
bool is_bare_repository(Has has) {
    return has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
}

/// Whether writing `path`, which `hits` allow, stays closed by lying in `guarded`. As with any
/// guard, a grant that names it opens it.
inline bool is_closed_in_repository(const AbsolutePath& path, Hits hits,
                                    const AbsolutePath& guarded) {
    if (path.name().ends_with(".sample") && path.parent().name() == "hooks") return false;
    const Target target = PathPattern::literal(guarded);
    hits.push_back({&repository_guard(), &target});
    return !decide({Action::write}, hits).allowed();
}

} // namespace cordon
