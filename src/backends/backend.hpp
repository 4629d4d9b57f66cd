#pragma once

#include "backends/catalogue.hpp"
#include "backends/request.hpp"
#include "backends/services.hpp"

namespace cordon {

struct RuleVerdict {
    const Origin* origin = nullptr;
    int level = CORDON_NONE;
    std::string note;
    bool is_acceptable = false;

    [[nodiscard]] std::string word() const;
};

/// One backend, taken from loading to the end of a run. Every failure is an Error.
class Backend {
public:
    Backend(Manifest manifest, const EffectivePolicy& policy, RunServices* run);

    [[nodiscard]] const std::string& name() const { return manifest_.name; }

    template <class Extension>
    [[nodiscard]] const Extension* extension() const {
        return plugin::extension_of<Extension>(table_);
    }

    /// Returns what it can do here.
    std::string probe(bool thorough);
    const std::vector<RuleVerdict>& compile(const BackendRequest& request);
    [[nodiscard]] const std::vector<RuleVerdict>& verdicts() const { return verdicts_; }
    [[nodiscard]] std::string describe() const;
    /// Throws, listing the rules that stand in the way and the ways forward.
    void require_enforceable() const;

    void launch(std::uint64_t blocked_signals);
    void signal(int number) const { table_.signal(process_.get(), number); }
    bool pause(bool paused) const {
        return table_.pause != nullptr && table_.pause(process_.get(), paused ? 1 : 0) != 0;
    } // NOLINT(*-nodiscard)
    cordon_outcome wait();
    /// What the last wait() had to say.
    [[nodiscard]] const std::string& note() const { return note_; }
    void release_process() {
        services_.stop_watching();
        process_.reset();
    }

private:
    Manifest manifest_;
    const cordon_backend& table_;
    HostServices services_;
    std::vector<RuleVerdict> verdicts_;
    std::string note_;
    std::unique_ptr<cordon_plan, void (*)(cordon_plan*)> plan_;
    std::unique_ptr<cordon_process, void (*)(cordon_process*)> process_;
};

/// The named backend, else the configured one, else all that may be chosen, best first. Throws if
/// `require backend` leaves none. `manifests` spares the search.
std::vector<Manifest> candidate_backends(const EffectivePolicy& policy, const std::string& named,
                                         std::vector<Manifest> manifests = {});

} // namespace cordon
