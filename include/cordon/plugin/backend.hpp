#pragma once

#include "cordon/plugin/request.hpp"

/// The C++ face of abi.h. Implement the three classes, throw Error to fail, and export the backend
/// with CORDON_EXPORT_BACKEND. abi.h states the contract of each function.
namespace cordon::plugin {

class Host {
public:
    explicit Host(const cordon_host& host) : raw(host) {}

    [[nodiscard]] std::optional<std::string> find_program(const std::string& name) const {
        return optional(raw.find_program(raw.context, name.c_str()));
    }
    [[nodiscard]] std::optional<std::string> setting(const std::string& key) const {
        return optional(raw.setting(raw.context, key.c_str()));
    }
    void report_refusal(Action action, const std::string& target) const {
        raw.report_refusal(raw.context, word_for(action).c_str(), target.c_str());
    }
    void prepare_temp() const {
        if (raw.prepare_temp(raw.context) != 0)
            throw Error("cannot create the run's temporary folder");
    }

    struct Proxy {
        std::uint16_t port;
        std::vector<std::string> variables;
    };

    [[nodiscard]] Proxy open_proxy() const {
        const char* const* variables = nullptr;
        const std::uint16_t port = raw.open_proxy(raw.context, &variables);
        if (port == 0) throw Error("cannot start the gateway's proxy");
        return {port, strings_of(variables)};
    }

    const cordon_host& raw;

private:
    static std::optional<std::string> optional(const char* text) {
        return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
    }
};

class Process {
public:
    virtual ~Process() = default;
    virtual void signal(int number) = 0;
    virtual bool pause(bool /*paused*/) { return false; }
    virtual cordon_outcome wait() = 0;
    /// A line for the user about how the run ended.
    [[nodiscard]] virtual std::string note() const { return {}; }
};

class Plan {
public:
    virtual ~Plan() = default;
    [[nodiscard]] virtual std::string describe() const = 0;
    virtual std::unique_ptr<Process> launch(std::uint64_t blocked_signals) = 0;
};

class Backend {
public:
    virtual ~Backend() = default;
    /// Returns what the backend can do here, or throws why it cannot run.
    virtual std::string probe(Host host, bool thorough) = 0;
    virtual void warm_up() {}
    /// Answer with plugin::offer.
    virtual const void* extension(std::string_view /*name*/, std::uint32_t /*revision*/) noexcept {
        return nullptr;
    }
    /// `request` outlives the plan.
    virtual std::unique_ptr<Plan> compile(const Request& request, Host host,
                                          const Verdicts& verdicts) = 0;
};

namespace detail {

struct CompiledPlan {
    Request request;
    std::unique_ptr<Plan> plan;
};

template <class Result, class Body>
Result guarded(const cordon_reply* reply, Result on_failure, Body body) noexcept {
    try {
        return body();
    } catch (const Error& error) {
        reply->fail(reply->context, error.what(), error.help().c_str());
    } catch (const std::exception& error) {
        reply->fail(reply->context, error.what(), "");
    } catch (...) {
        reply->fail(reply->context, "the backend threw an unknown exception", "");
    }
    return on_failure;
}

template <class Concrete>
struct Exports {
    static int probe(const cordon_host* host, int thorough, const cordon_reply* reply) noexcept {
        return guarded(reply, 0, [&] {
            reply->write(reply->context, Concrete().probe(Host(*host), thorough != 0).c_str());
            return 1;
        });
    }

    static void warm_up() noexcept {
        try {
            Concrete().warm_up();
        } catch (...) { // NOLINT(*-empty-catch): launch will meet the same failure, and report it.
        }
    }

    static cordon_plan* compile(const cordon_request* request, const cordon_host* host,
                                const cordon_reply* reply) noexcept {
        return guarded<cordon_plan*>(reply, nullptr, [&] {
            auto compiled =
                std::make_unique<CompiledPlan>(CompiledPlan{Request(*request), nullptr});
            compiled->plan = Concrete().compile(compiled->request, Host(*host),
                                                Verdicts(compiled->request, *reply));
            return reinterpret_cast<cordon_plan*>(compiled.release());
        });
    }

    static void describe(const cordon_plan* plan, const cordon_reply* reply) noexcept {
        guarded(reply, 0, [&] {
            reply->write(reply->context,
                         reinterpret_cast<const CompiledPlan*>(plan)->plan->describe().c_str());
            return 1;
        });
    }

    static void release_plan(cordon_plan* plan) noexcept {
        delete reinterpret_cast<CompiledPlan*>(plan);
    }

    static cordon_process* launch(cordon_plan* plan, std::uint64_t blocked,
                                  const cordon_reply* reply) noexcept {
        return guarded<cordon_process*>(reply, nullptr, [&] {
            return reinterpret_cast<cordon_process*>(
                reinterpret_cast<CompiledPlan*>(plan)->plan->launch(blocked).release());
        });
    }

    static void signal(cordon_process* process, int number) noexcept {
        reinterpret_cast<Process*>(process)->signal(number);
    }

    static int pause(cordon_process* process, int paused) noexcept {
        try {
            return reinterpret_cast<Process*>(process)->pause(paused != 0) ? 1 : 0;
        } catch (...) {
            return 0;
        }
    }

    static cordon_outcome wait(cordon_process* process, const cordon_reply* reply) noexcept {
        return guarded(reply, cordon_outcome{CORDON_FAILED, 0}, [&] {
            Process& running = *reinterpret_cast<Process*>(process);
            const cordon_outcome outcome = running.wait();
            reply->write(reply->context, running.note().c_str());
            return outcome;
        });
    }

    static void release_process(cordon_process* process) noexcept {
        delete reinterpret_cast<Process*>(process);
    }

    static const void* extension(const char* name, std::uint32_t revision) noexcept {
        return Concrete().extension(name, revision);
    }

    static constexpr cordon_backend table{sizeof(cordon_backend),
                                          CORDON_ABI_VERSION,
                                          probe,
                                          warm_up,
                                          compile,
                                          describe,
                                          release_plan,
                                          launch,
                                          signal,
                                          pause,
                                          wait,
                                          release_process,
                                          extension};
};

} // namespace detail
} // namespace cordon::plugin

#define CORDON_EXPORT_BACKEND(Concrete)                                                            \
    extern "C" CORDON_EXPORT const cordon_backend cordon_backend_v1 =                              \
        ::cordon::plugin::detail::Exports<Concrete>::table
