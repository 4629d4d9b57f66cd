#include "backends/services.hpp"

#include "gateway/gateway.hpp"
#include "policy/helpers.hpp"

#include <thread>

namespace cordon {

/// No exception may reach a plugin, so each of these turns one into its failure value.
struct HostServices::Callbacks {
    template <class Result, class Body>
    static Result guarded(void* context, Result on_failure, Body body) noexcept {
        try {
            return body(*static_cast<HostServices*>(context));
        } catch (const std::exception&) {
            return on_failure;
        }
    }

    template <class Body>
    static bool in_run(void* context, Body body) noexcept {
        return guarded(context, false, [&](HostServices& self) {
            if (self.run_ != nullptr) body(*self.run_);
            return self.run_ != nullptr;
        });
    }

    static const char* find_program(void* context, const char* name) noexcept {
        return guarded<const char*>(context, nullptr, [&](HostServices& self) {
            const std::scoped_lock lock(self.mutex_);
            const auto [known, is_new] = self.programs_.try_emplace(name);
            if (is_new) known->second = self.keep(cordon::find_program(self.policy_, name));
            return known->second;
        });
    }

    static const char* setting(void* context, const char* key) noexcept {
        return guarded<const char*>(context, nullptr, [&](HostServices& self) -> const char* {
            const auto& tables = self.policy_.settings().of_backend;
            const auto table = tables.find(self.backend_);
            return table != tables.end() && table->second.contains(key)
                       ? table->second.at(key).c_str()
                       : nullptr;
        });
    }

    static Access access_from(const char* action, const char* target) {
        return Access::parse(from_word<Action>(action).value(), target);
    }

    static int decide(void* context, const char* action, const char* target) noexcept {
        return guarded<int>(context, CORDON_DENY, [&](HostServices& self) {
            const Effect outcome =
                self.policy_.evaluator().decide(access_from(action, target)).outcome();
            return outcome == Effect::allow ? CORDON_ALLOW
                   : outcome == Effect::ask ? CORDON_ASK
                                            : CORDON_DENY;
        });
    }

    static void report_refusal(void* context, const char* action, const char* target) noexcept {
        in_run(context, [&](RunServices& run) {
            std::string_view(action) == "processes"
                ? run.record_process_limit()
                : run.record_refusal(access_from(action, target));
        });
    }

    static int prepare_temp(void* context) noexcept {
        return in_run(context, [](RunServices& run) { run.prepare_temp(); }) ? 0 : 1;
    }

    static void connect(void* context, const std::uint8_t* bytes, std::uint16_t port,
                        std::uint32_t patience_ms, cordon_connect_done done, void* user) noexcept {
        Address address;
        std::copy_n(bytes, address.bytes.size(), address.bytes.begin());
        const bool is_taken = in_run(context, [&](RunServices& run) {
            run.gateway().connect(address, port, std::chrono::milliseconds(patience_ms),
                                  [=](int result) { return done(user, result); });
        });
        if (!is_taken) done(user, CORDON_UNREACHABLE);
    }

    static void relay(void* context, cordon_socket inside, cordon_socket outside) noexcept {
        in_run(context, [&](RunServices& run) { run.gateway().relay(inside, outside); });
    }

    static void serve_dns(void* context, cordon_socket socket) noexcept {
        in_run(context, [&](RunServices& run) { run.gateway().serve_dns(socket); });
    }

    static std::uint16_t open_proxy(void* context, const char* const** variables) noexcept {
        std::uint16_t port = 0;
        in_run(context, [&](RunServices& run) {
            auto& self = *static_cast<HostServices*>(context);
            const Gateway::Proxy proxy = run.gateway().open_proxy();
            const std::scoped_lock lock(self.mutex_);
            self.proxy_variables_.clear();
            for (const std::string& variable : proxy.variables)
                self.proxy_variables_.push_back(self.keep(variable));
            self.proxy_variables_.push_back(nullptr);
            *variables = self.proxy_variables_.data();
            port = proxy.port;
        });
        return port;
    }

    static int watch(void* context, cordon_socket socket, int (*ready)(void*),
                     void* user) noexcept {
        const bool is_taken = in_run(context, [&](RunServices& run) {
            run.gateway().watch(
                socket, [ready, user, watching = static_cast<HostServices*>(context)->watching_] {
                    const std::scoped_lock lock(watching->mutex);
                    return !watching->is_over && ready(user) != 0;
                });
        });
        return is_taken ? 0 : 1;
    }

    static void report_own_refusal(void* context, const char* action, const char* target,
                                   const char* because, int yields) noexcept {
        in_run(context, [&](RunServices& run) {
            run.record_own_refusal(access_from(action, target), because, yields != 0);
        });
    }

    static int list_guarded(void* context, const char* folder, void (*found)(void*, const char*),
                            void* user) noexcept {
        return guarded(context, 1, [&](HostServices& self) {
            for (const AbsolutePath& path :
                 guarded_in_repository(self.policy_.host(), AbsolutePath(folder)))
                found(user, path.c_str());
            return 0;
        });
    }

    static void serve_inner_cordon(void* context, cordon_socket socket) noexcept {
        in_run(context, [&](RunServices& run) { run.serve_inner_cordon(socket); });
    }

    static void ask(void* context, const char* action, const char* target, void (*done)(void*, int),
                    void* user) noexcept {
        const bool is_taken = in_run(context, [&](RunServices& run) {
            std::thread([done, user, approves = run.question_about(access_from(action, target))] {
                done(user, approves() ? 1 : 0);
            }).detach();
        });
        if (!is_taken) done(user, 0);
    }

    static const char* undo_records(void* context) noexcept {
        const auto& self = *static_cast<HostServices*>(context);
        return self.policy_.settings().undo.is_enabled ? self.undo_records_.c_str() : nullptr;
    }

    static const char* cache_dir(void* context) noexcept {
        return static_cast<HostServices*>(context)->policy_.places().cache_dir.c_str();
    }

    static int begin_step(void* context, std::uint64_t* most_bytes) noexcept {
        *most_bytes = static_cast<HostServices*>(context)->policy_.settings().undo.most_bytes();
        int folder = -1;
        in_run(context, [&](RunServices& run) { folder = run.begin_step(); });
        return folder;
    }

    static const void* extension(void* /*context*/, const char* name,
                                 std::uint32_t revision) noexcept {
        static constexpr cordon_own_refusals_1 own_refusals{report_own_refusal};
        static constexpr cordon_repositories_1 repositories{list_guarded};
        static constexpr cordon_nesting_1 nesting{serve_inner_cordon};
        static constexpr cordon_undo_1 undo{undo_records, cache_dir, begin_step};
        static constexpr cordon_questions_1 questions{ask};
        return plugin::offer(name, revision, &own_refusals, &repositories, &nesting, &undo,
                             &questions);
    }
};

HostServices::HostServices(const EffectivePolicy& policy, std::string backend, RunServices* run)
    : policy_(policy), backend_(std::move(backend)), run_(run),
      table_{sizeof table_,           this,
             Callbacks::find_program, Callbacks::setting,
             Callbacks::decide,       Callbacks::report_refusal,
             Callbacks::prepare_temp, Callbacks::connect,
             Callbacks::relay,        Callbacks::serve_dns,
             Callbacks::open_proxy,   Callbacks::watch,
             Callbacks::extension} {}

void HostServices::stop_watching() {
    const std::scoped_lock lock(watching_->mutex);
    watching_->is_over = true;
}

const char* HostServices::keep(const std::optional<std::string>& text) {
    return text ? strings_.emplace_back(*text).c_str() : nullptr;
}

} // namespace cordon
