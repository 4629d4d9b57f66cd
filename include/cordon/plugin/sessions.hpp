#pragma once

#include "cordon/plugin/backend.hpp"

/// The C++ face of cordon_sessions_1, which states the contract of each function. A backend whose
/// plans are all LivePlans offers `sessions<...>` from its `extension`.
namespace cordon::plugin {

class LivePlan;

class LiveSandbox : public Process {
public:
    [[nodiscard]] virtual bool is_current(const std::string& working_dir) const = 0;
    virtual bool update(LivePlan& plan) = 0;
    virtual int open_terminal() = 0;
    virtual std::unique_ptr<Process> start(const cordon_command_1& command, Host host) = 0;
    /// Each process's command line, by its id.
    virtual std::map<std::int64_t, std::string> list() = 0;
};

class LivePlan : public Plan {
public:
    virtual std::unique_ptr<LiveSandbox> open(LiveSandbox* beneath) = 0;
};

namespace detail {

struct SessionExports {
    static LivePlan& plan_of(cordon_plan* plan) {
        return static_cast<LivePlan&>(*reinterpret_cast<CompiledPlan*>(plan)->plan);
    }
    static LiveSandbox* sandbox_of(cordon_process* process) {
        return static_cast<LiveSandbox*>(reinterpret_cast<Process*>(process));
    }
    static cordon_process* handle_of(std::unique_ptr<Process> process) {
        return reinterpret_cast<cordon_process*>(process.release());
    }

    /// For the functions that have no way to say why they failed.
    template <class Body>
    static int quietly(int on_failure, Body body) noexcept {
        try {
            return body();
        } catch (...) {
            return on_failure;
        }
    }

    static cordon_process* open(cordon_plan* plan, cordon_process* beneath,
                                const cordon_reply* reply) noexcept {
        return guarded<cordon_process*>(
            reply, nullptr, [&] { return handle_of(plan_of(plan).open(sandbox_of(beneath))); });
    }

    static int is_current(cordon_process* sandbox, const char* working_dir) noexcept {
        return quietly(0, [&] { return sandbox_of(sandbox)->is_current(working_dir) ? 1 : 0; });
    }

    static int update(cordon_process* sandbox, cordon_plan* plan) noexcept {
        return quietly(0, [&] { return sandbox_of(sandbox)->update(plan_of(plan)) ? 1 : 0; });
    }

    static int open_terminal(cordon_process* sandbox) noexcept {
        return quietly(-1, [&] { return sandbox_of(sandbox)->open_terminal(); });
    }

    static cordon_process* start(cordon_process* sandbox, const cordon_command_1* command,
                                 const cordon_host* host, const cordon_reply* reply) noexcept {
        return guarded<cordon_process*>(reply, nullptr, [&] {
            return handle_of(sandbox_of(sandbox)->start(*command, Host(*host)));
        });
    }

    static void list(cordon_process* sandbox, void (*found)(void*, int64_t, const char*),
                     void* user) noexcept {
        quietly(0, [&] {
            for (const auto& [id, line] : sandbox_of(sandbox)->list())
                found(user, id, line.c_str());
            return 0;
        });
    }
};

} // namespace detail

template <bool WithstandsRaces>
inline constexpr cordon_sessions_1 sessions{
    detail::SessionExports::open,   detail::SessionExports::is_current,
    detail::SessionExports::update, detail::SessionExports::open_terminal,
    detail::SessionExports::start,  detail::SessionExports::list,
    WithstandsRaces ? 1 : 0};

} // namespace cordon::plugin
