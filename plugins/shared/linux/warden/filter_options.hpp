#pragma once

#include <sys/socket.h>

/// The seccomp filter is compiled at build time, once for each combination of these.
namespace cordon::sandbox::filter {

inline constexpr unsigned brokers_reads = 1;
inline constexpr unsigned brokers_signals = 2;
inline constexpr unsigned shares_host = 4;
/// Before Linux 7.4, the warden must know of signal handlers: see tracer.hpp.
inline constexpr unsigned sees_handlers = 8;
/// Before Linux 7.1, or with no namespaces: see datagram_sockets.hpp and loopback_udp.hpp.
inline constexpr unsigned brokers_datagrams = 16;
inline constexpr unsigned variants = 32;

/// With sees_handlers, the warden sees handlers being set up to this signal, which is glibc's
/// SIGRTMIN, and sees the later ones being sent.
inline constexpr int last_watched_signal = 34;

/// The descriptor on which calls arrive must itself be sent to the broker. That one message gets by
/// with this flag, which means nothing to the kernel, and a second filter then forbids the flag.
inline constexpr unsigned unbrokered_send = MSG_SYN;

} // namespace cordon::sandbox::filter
