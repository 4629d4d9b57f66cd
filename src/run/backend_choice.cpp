#include "run/backend_choice.hpp"

namespace cordon {

std::unique_ptr<Backend>
choose_backend(const std::vector<Manifest>& candidates, const EffectivePolicy& policy,
               const BackendRequest& request, Account& account,
               const std::function<void(Backend&)>& start,
               const std::function<void(const Manifest&)>& before_loading) {
    std::string obstacles;
    for (const Manifest& manifest : candidates) {
        if (before_loading) before_loading(manifest);
        try {
            auto backend = std::make_unique<Backend>(manifest, policy, &account);
            backend->probe(false);
            backend->compile(request);
            backend->require_enforceable();
            account.note_backend(manifest.name);
            start(*backend);
            return backend;
        } catch (const Error& reported) {
            const Error error = account.cause_of(reported);
            if (candidates.size() == 1)
                throw Error("backend " + printable(manifest.name) + ": " + error.what(),
                            error.help());
            obstacles += "\n  " + printable(manifest.name) + ": " + error.what() +
                         (error.help().empty() ? "" : "\n    help: " + error.help());
        }
    }
    throw Error("no backend can run this command confined:" + obstacles);
}

} // namespace cordon
