#pragma once

#include "cordon/plugin/extension.hpp"
#include "policy/effective_policy.hpp"

#include <deque>
#include <mutex>

namespace cordon {

class Gateway;

/// What a run offers its backend beyond looking things up.
class RunServices {
public:
    virtual ~RunServices() = default;
    virtual void record_refusal(const Access& access) = 0;
    /// One that the rules allow. If it `yields`, a grant that names it would let it pass.
    virtual void record_own_refusal(const Access& access, const std::string& because,
                                    bool yields) = 0;
    virtual void record_process_limit() = 0;
    virtual void prepare_temp() = 0;
    /// Returns what asks a person. That may block, and may outlast the run.
    virtual std::function<bool()> question_about(const Access& access) = 0;
    /// Returns a descriptor for the new step's folder, or -1.
    virtual int begin_step() = 0;
    /// Takes over a socket on which a Cordon inside the sandbox speaks.
    virtual void serve_inner_cordon(cordon_socket socket) = 0;
    virtual Gateway& gateway() = 0;
};

/// The table of host services for one backend.
class HostServices {
public:
    /// `run` is null where nothing will be launched.
    HostServices(const EffectivePolicy& policy, std::string backend, RunServices* run);
    HostServices(const HostServices&) = delete;
    HostServices& operator=(const HostServices&) = delete;

    [[nodiscard]] const cordon_host& raw() const { return table_; }
    /// When it returns, the gateway calls the plugin about no watched socket any more.
    void stop_watching();

private:
    struct Callbacks;
    struct Watching {
        std::mutex mutex;
        bool is_over = false;
    };

    const char* keep(const std::optional<std::string>& text);

    const EffectivePolicy& policy_;
    std::string backend_;
    RunServices* run_;
    cordon_host table_;
    std::mutex mutex_;
    std::deque<std::string> strings_;
    std::map<std::string, const char*> programs_;
    std::vector<const char*> proxy_variables_;
    const AbsolutePath undo_records_ = policy_.places().undo_dir.parent();
    std::shared_ptr<Watching> watching_ = std::make_shared<Watching>();
};

} // namespace cordon
