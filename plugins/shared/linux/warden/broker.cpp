#include "linux/warden/broker.hpp"

#include "linux/common/kernel.hpp"
#include "linux/warden/files/metadata_calls.hpp"
#include "linux/warden/files/name_calls.hpp"
#include "linux/warden/files/open_calls.hpp"
#include "linux/warden/git/whole_or_nothing.hpp"
#include "linux/warden/process/process_calls.hpp"

#include <sched.h>
#include <sys/file.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

unsigned most_workers_at_once(const Orders& orders) {
    // There, each of the warden's threads would take the place of one of the command's processes.
    if (orders.limits_by_rlimit) return 1;
    cpu_set_t processors;
    if (::sched_getaffinity(0, sizeof processors, &processors) != 0) return CPU_SETSIZE;
    return static_cast<unsigned>(CPU_COUNT(&processors));
}

} // namespace

/// One of the threads that serve calls.
class Broker::Worker {
public:
    explicit Worker(Broker& broker) : broker_(broker) {}

    void serve(Workers::Shift& shift) {
        while (const auto notification = shift.next_call()) {
            try {
                answer(Call(broker_.command_.calls.get(), *notification, caller_of(*notification),
                            broker_.roster_));
            } catch (const std::exception&) {
                if (files_) files_->release();
                kernel::answer_call(broker_.command_.calls.get(), notification->id, -ENOMEM);
            }
        }
    }

private:
    FileContext& files(const Call& call) {
        FileContext& context = broker_.refresh(files_);
        context.judge.serve(call.thread());
        return context;
    }

    Caller& caller_of(const seccomp_notif& notification) {
        constexpr std::size_t most_remembered = 16; // Each holds descriptors.
        const auto thread = static_cast<pid_t>(notification.pid);
        if (callers_.size() >= most_remembered && !callers_.contains(thread)) callers_.clear();
        return callers_.try_emplace(thread, thread).first->second;
    }

    void answer(const Call& call) {
        broker_.tracer_.set_interruptible(call, false);
        broker_.network_.datagrams.note_call(call.thread());
        if (broker_.command_.filter.finishes_calls) {
            call.finish(perform(call));
            return;
        }
        broker_.waits_.end_abandoned();
        broker_.restarts_.serve(
            call, [&] { return perform(call); },
            [&](Reply reply) { return deliver(call, std::move(reply)); });
    }

    Reply perform(const Call& call) {
        Reply reply;
        try {
            // A file's name stays claimed meanwhile, so no call on it overtakes the broker's close.
            reply = deliver(call, dispatch(call));
        } catch (const Failure& failure) {
            reply = Reply::failure(failure.error);
        }
        if (reply.is_interruptible) broker_.tracer_.set_interruptible(call, true);
        if (files_) files_->release();
        return reply;
    }

    Reply deliver(const Call& call, Reply reply) {
        if (reply.kind != Reply::Kind::descriptor) return reply;
        return broker_.handovers_.give(call, std::move(reply));
    }

    Reply dispatch(const Call& call) {
        if (broker_.orders_.files.brokers_reads) broker_.execs_.check_debugged(files(call), call);
        if (auto reply =
                act_on_process(call, broker_.launcher_, broker_.tracer_, broker_.network_.beneath))
            return std::move(*reply);
        if (auto reply = broker_.system_v_.serve(call)) return std::move(*reply);

        FileContext& context = files(call);
        context.shared.drafts.settle_closed(context);
        return keep_git_whole(context, call, [&] { return act_and_ask(context, call); });
    }

    Reply act_and_ask(FileContext& context, const Call& call) {
        for (;;) {
            try {
                return act(context, call);
            } catch (const NeedsAnswer& question) {
                context.release(); // A person takes a while.
                Reply answer = context.judge.ask(call, question, broker_.waits_);
                if (answer.value != 0) return answer;
            }
        }
    }

    Reply act(FileContext& context, const Call& call) {
        OpenCalls opens(context);
        SocketCalls sockets(context, broker_.network_);
        switch (call.number()) {
#ifdef SYS_open // Newer architectures have only the *at calls.
        case SYS_open: return opens.open(call, {AT_FDCWD, 0}, call.integer(1), call.mode(2));
        case SYS_creat:
            return opens.open(call, {AT_FDCWD, 0}, O_WRONLY | O_CREAT | O_TRUNC, call.mode(1));
#endif
        case SYS_openat:
            return opens.open(call, {call.integer(0), 1}, call.integer(2), call.mode(3));
        case SYS_flock:
            return broker_.handovers_.let_lock(call, (call.integer(1) & (LOCK_NB | LOCK_UN)) == 0);
        case SYS_fcntl: return broker_.handovers_.let_lock(call, call.integer(1) == F_OFD_SETLKW);
        case SYS_execve:
        case SYS_execveat: return broker_.execs_.execute(context, call);
        case SYS_socket: return sockets.socket(call);
        case SYS_socketpair: return sockets.socket_pair(call);
        case SYS_bind: return sockets.bind(call);
        case SYS_listen: return sockets.listen(call);
        case SYS_accept: return sockets.accept(call, 0);
        case SYS_accept4: return sockets.accept(call, call.integer(3));
        case SYS_connect: return sockets.connect(call);
        case SYS_sendto:
        case SYS_sendmsg:
        case SYS_sendmmsg: return sockets.send(call, broker_.tracer_);
        case SYS_mq_open:
        case SYS_mq_unlink:
            broker_.launcher_.send(message::ClosedFeature{
                message::ClosedFeature::Feature::message_queues, call.command()});
            return Reply::failure(ENOSYS);
        default: break;
        }
        return context.claims.run([&] {
            if (auto reply = change_names(context, call)) return std::move(*reply);
            return change_metadata(context, call).value_or(Reply::failure(ENOSYS));
        });
    }

    Broker& broker_;
    std::map<pid_t, Caller> callers_;
    std::optional<FileContext> files_;
};

Broker::Broker(const Orders& orders, const Channel& launcher, StartedCommand command,
               SharedFiles shared, Streams& streams, Fd rules, SandboxesBeneath beneath)
    : orders_(orders), launcher_(launcher), command_(std::move(command)),
      shared_(std::move(shared)), streams_(streams), rules_(std::move(rules)),
      tracer_(command_.filter, command_.pid, doorbell_, restarts_,
              [this](pid_t process) { check_loaded_program(process); }),
      workers_(command_.calls.get(), most_workers_at_once(orders), doorbell_,
               [this](Workers::Shift& shift) {
                   files(); // If the rules cannot be read, the warden dies and so does the run.
                   Worker(*this).serve(shift);
               }),
      waits_(workers_, tracer_), execs_(tracer_),
      network_{Servers(orders.has_namespaces), std::move(beneath)} {
    workers_.keep_one_ready();
}

FileState& Broker::files() {
    std::call_once(reading_rules_, [&] {
        // NOLINTNEXTLINE(*-make-unique): its members cannot be moved.
        files_.reset(new FileState{launcher_, streams_, waits_, roster_, steps_, git_commands_,
                                   ClaimTable(std::move(shared_.lock_file)),
                                   std::move(shared_.link_ledger)});
        files_->put_in_force(orders_,
                             decode_rules(posix::read_all(std::exchange(rules_, {}).get())));
        has_files_ = true;
    });
    return *files_;
}

FileContext& Broker::refresh(std::optional<FileContext>& context) {
    if (context && context->rule_set.get() == context->shared.rules_in_force) return *context;
    return context.emplace(files());
}

void Broker::check_loaded_program(pid_t process) try {
    if (!orders_.files.brokers_reads) return;
    FileContext& context = refresh(supervisors_files_);
    context.judge.serve(process);
    ExecCalls::check_loaded(context, process);
} catch (const std::exception&) {
    ::kill(process, SIGKILL);
}

void Broker::note_command_end() {
    if (has_files_ && files_->drafts.are_open())
        files_->drafts.settle_closed(refresh(supervisors_files_));
    git_commands_.forget_ended();
}

void Broker::finish() {
    note_command_end();
    steps_.end_all();
    system_v_.remove_all();
}

} // namespace cordon::sandbox
