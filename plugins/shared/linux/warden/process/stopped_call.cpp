#include "linux/warden/process/stopped_call.hpp"

#include "linux/common/kernel.hpp"

#include <elf.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

namespace cordon::sandbox {

std::optional<StoppedCall> StoppedCall::of(pid_t thread) {
    StoppedCall found;
    found.thread_ = thread;
    const user_regs_struct& now = found.registers_;
    iovec registers{&found.registers_, sizeof found.registers_};
    if (::ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &registers) != 0) return std::nullopt;
#if defined(__x86_64__)
    const auto error = -static_cast<long>(now.rax);
    if (static_cast<long>(now.orig_rax) < 0 ||
        (error != kernel::restart_if_handler_asks && error != EINTR))
        return std::nullopt;
    found.may_restart_ = error != EINTR;
    found.call_ = {static_cast<int>(now.orig_rax),
                   AUDIT_ARCH_X86_64,
                   now.rip,
                   {now.rdi, now.rsi, now.rdx, now.r10, now.r8, now.r9}};
#elif defined(__aarch64__)
    // Here the kernel has already gone back to the call, and skips it later if the handler asks.
    constexpr std::uint32_t call_instruction = 0xD4000001;
    if (static_cast<std::uint32_t>(::ptrace(PTRACE_PEEKTEXT, thread, now.pc, 0)) !=
        call_instruction)
        return std::nullopt;
    found.call_ = {static_cast<int>(now.regs[8]),
                   AUDIT_ARCH_AARCH64,
                   now.pc + sizeof call_instruction,
                   {now.regs[0], now.regs[1], now.regs[2], now.regs[3], now.regs[4], now.regs[5]}};
#else
#error "The Linux backends are written for x86-64 and arm64."
#endif
    return found;
}

void StoppedCall::restart() {
#if defined(__x86_64__)
    registers_.rax = static_cast<std::uint64_t>(-kernel::restart_always);
#else
    // It skips the call only if the address is unchanged, and the processor ignores the top byte.
    registers_.pc |= std::uint64_t{1} << 56U;
#endif
    iovec registers{&registers_, sizeof registers_};
    ::ptrace(PTRACE_SETREGSET, thread_, NT_PRSTATUS, &registers);
}

} // namespace cordon::sandbox
