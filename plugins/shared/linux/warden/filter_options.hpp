#pragma once

/// The seccomp filter is compiled at build time, once for each combination of these.
namespace cordon::sandbox::filter {

inline constexpr unsigned brokers_reads = 1;
inline constexpr unsigned brokers_signals = 2;
inline constexpr unsigned shares_host = 4;
/// Before Linux 7.4, the warden must know of signal handlers: see tracer.hpp.
inline constexpr unsigned sees_handlers = 8;
inline constexpr unsigned variants = 16;

} // namespace cordon::sandbox::filter
