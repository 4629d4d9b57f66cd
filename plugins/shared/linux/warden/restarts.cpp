#include "linux/warden/restarts.hpp"

#include "linux/common/kernel.hpp"

namespace cordon::sandbox {

std::shared_ptr<Restarts::Thread> Restarts::record_of(pid_t thread) {
    const auto threads = threads_.lock();
    if (const auto known = threads->find(thread); known != threads->end()) return known->second;
    constexpr std::size_t sweep_interval = 256;
    if (threads->size() % sweep_interval == 0)
        std::erase_if(*threads, [](const auto& entry) { return ::getpgid(entry.first) < 0; });
    return (*threads)[thread] = std::make_shared<Thread>();
}

void Restarts::serve(const Call& call, const std::function<Reply()>& perform,
                     const std::function<Reply(Reply)>& deliver) {
    const auto thread = record_of(call.thread());
    const std::scoped_lock turn(thread->turn);
    if (!call.is_waiting()) return;
    std::optional<Result> missed;
    {
        const auto results = thread->results.lock();
        results->last.reset();
        if (results->missed && is_same_call(results->missed->call, call.data()))
            missed = std::exchange(results->missed, {});
    }
    // Programs use one buffer for many paths.
    const std::optional<bool> is_restart = missed ? call.has_texts(missed->texts) : false;
    if (!is_restart) {
        thread->results.lock()->missed = std::move(missed);
        return;
    }
    Reply reply = *is_restart ? deliver(std::move(missed->reply)) : perform();

    Result result{call.data(), *is_restart ? missed->texts : call.fingerprint(), {}};
    if (reply.kind == Reply::Kind::descriptor) {
        result.reply = std::move(reply);
        thread->results.lock()->missed = std::move(result);
        return;
    }
    const bool is_unfinished = reply.is_failure(EINTR) ||
                               reply.is_failure(kernel::restart_always) ||
                               reply.is_failure(kernel::restart_if_handler_asks);
    if (reply.kind == Reply::Kind::value && !is_unfinished) {
        result.reply.value = reply.value;
        thread->results.lock()->last = std::move(result);
    }
    if (call.finish(reply)) return;
    const auto results = thread->results.lock();
    if (results->last) results->missed = std::exchange(results->last, {});
}

void Restarts::note_interrupted(pid_t thread, const seccomp_data& call) {
    const auto record = record_of(thread);
    const auto results = record->results.lock();
    // With no path to go by, the next call of a loop would pass for the one that was answered.
    if (results->last && is_same_call(results->last->call, call) &&
        results->last->texts != Call::Fingerprint{})
        results->missed = std::exchange(results->last, {});
}

} // namespace cordon::sandbox
