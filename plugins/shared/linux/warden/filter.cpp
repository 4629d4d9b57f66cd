#include "linux/warden/filter.hpp"

#include "linux/common/kernel.hpp"
#include "linux/warden/filter_options.hpp"
#include "linux/warden/self_checks.hpp"
#include "seccomp_programs.hpp"

#include <cstring>

namespace cordon::sandbox {
namespace {

bool passes(const sock_filter& test, std::uint32_t value) {
    switch (BPF_OP(test.code)) {
    case BPF_JEQ: return value == test.k;
    case BPF_JGT: return value > test.k;
    case BPF_JGE: return value >= test.k;
    default: return (value & test.k) != 0;
    }
}

bool must_see_sends(const Orders& orders) {
    return orders.landlock_abi < kernel::abi_unix_paths || !orders.has_namespaces;
}

std::pair<Filter, Fd> install_best(const Orders& orders) {
    const unsigned needed = (orders.files.brokers_reads ? filter::brokers_reads : 0) |
                            (orders.landlock_abi < kernel::abi_scopes || orders.is_above_another
                                 ? filter::brokers_signals
                                 : 0) |
                            (must_see_sends(orders) ? filter::brokers_datagrams : 0) |
                            (orders.has_namespaces ? 0 : filter::shares_host);
    // Each of these keeps signals from breaking into a brokered call, on the kernels that have it.
    constexpr unsigned killable = kernel::seccomp_wait_killable;
    constexpr unsigned restarts = kernel::seccomp_restart_before_recv;
    for (const unsigned patience : {killable | restarts, killable, 0U}) {
        const Filter filter{needed | ((patience & restarts) != 0 ? 0 : filter::sees_handlers),
                            patience != 0};
        const unsigned flags =
            SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW | patience;
        if (posix::Fd calls{::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                                      &seccomp_programs[filter.options])})
            return {filter, std::move(calls)};
        if (errno != EINVAL) break;
    }
    throw filter_refusal(errno);
}

} // namespace

void Filter::install(const Orders& orders, const Channel& warden) {
    auto [filter, calls] = install_best(orders);
    warden.send(message::Confined{message::Descriptor(std::move(calls)), filter.options,
                                  filter.finishes_calls},
                filter::unbrokered_send);
}

void Filter::seal(const Orders& orders) {
    if (must_see_sends(orders) &&
        ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                  &no_unbrokered_send) != 0)
        throw filter_refusal(errno);
}

/// Runs the filter as the kernel would. libseccomp uses only these few instructions.
bool Filter::brokers(const seccomp_data& call) const {
    std::uint32_t value = 0;
    for (const sock_filter* step = seccomp_programs[options].filter;; ++step) {
        switch (BPF_CLASS(step->code)) {
        case BPF_LD:
            std::memcpy(&value, reinterpret_cast<const char*>(&call) + step->k, sizeof value);
            break;
        case BPF_ALU: value &= step->k; break;
        case BPF_JMP:
            if (BPF_OP(step->code) == BPF_JA) {
                step += step->k;
            } else {
                step += passes(*step, value) ? step->jt : step->jf;
            }
            break;
        default: return step->k == SECCOMP_RET_USER_NOTIF;
        }
    }
}

} // namespace cordon::sandbox
