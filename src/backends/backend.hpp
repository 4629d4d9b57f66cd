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

/// A command or a live sandbox that a backend has started. It ends with this object.
class BackendProcess {
public:
    BackendProcess(const cordon_backend& table, cordon_process* process)
        : table_(table), process_(process, table.release_process) {}

    void signal(int number) const { table_.signal(raw(), number); }
    [[nodiscard]] bool pause(bool paused) const {
        return table_.pause != nullptr && table_.pause(raw(), paused ? 1 : 0) != 0;
    }
    cordon_outcome wait();
    /// What the last wait() had to say.
    [[nodiscard]] const std::string& note() const { return note_; }
    [[nodiscard]] cordon_process* raw() const { return process_.get(); }

    // These are cordon_sessions_1's, for a live sandbox.
    [[nodiscard]] bool is_current(const std::string& working_dir) const {
        return sessions().is_current(raw(), working_dir.c_str()) != 0;
    }
    [[nodiscard]] int open_terminal() const { return sessions().open_terminal(raw()); }
    [[nodiscard]] std::unique_ptr<BackendProcess> start(const cordon_command_1& command,
                                                        const HostServices& services) const;
    /// Each process's command line, by its id.
    [[nodiscard]] std::map<std::int64_t, std::string> list() const;

private:
    [[nodiscard]] const cordon_sessions_1& sessions() const {
        return *plugin::extension_of<cordon_sessions_1>(table_);
    }

    const cordon_backend& table_;
    std::unique_ptr<cordon_process, void (*)(cordon_process*)> process_;
    std::string note_;
};

/// One backend, taken from loading to the end of a run. Every failure is an Error.
class Backend {
public:
    Backend(Manifest manifest, const EffectivePolicy& policy, RunServices* run);

    [[nodiscard]] const std::string& name() const { return manifest_.name; }
    [[nodiscard]] const Manifest& manifest() const { return manifest_; }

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

    std::unique_ptr<BackendProcess> launch(std::uint64_t blocked_signals);
    /// Call before a process that this has started is released.
    void stop_watching() { services_.stop_watching(); }

    // These are cordon_sessions_1's, and need a backend that has it.
    std::unique_ptr<BackendProcess> open(const BackendProcess* beneath);
    [[nodiscard]] bool update(const BackendProcess& sandbox) const;

private:
    Manifest manifest_;
    const cordon_backend& table_;
    HostServices services_;
    std::vector<RuleVerdict> verdicts_;
    std::unique_ptr<cordon_plan, void (*)(cordon_plan*)> plan_;
};

/// The named backend, else the configured one, else all that may be chosen, best first. Throws if
/// `require backend` leaves none. `manifests` spares the search.
std::vector<Manifest> candidate_backends(const EffectivePolicy& policy, const std::string& named,
                                         std::vector<Manifest> manifests = {});

} // namespace cordon
