#pragma once

#include "cordon/pattern/address.hpp"
#include "platform/posix/fd.hpp"

namespace cordon::sandbox {

using posix::checked;
using posix::Fd;

/// What the launcher, in the `cordon` process, and the warden, inside the sandbox, say to each
/// other.
enum class Topic : std::uint8_t {
    // To the warden.
    /// Descriptors: the Orders, the lock file, the rules, the three streams, cgroups to join.
    start,
    signal,      ///< `number` is the signal.
    pause,       ///< A question. `number` is 1 to hold every process still, 0 to let them go on.
    dial_inside, ///< Join the descriptor to the server inside on `port`.

    // To the launcher. The last descriptor of a question takes its answer, an errno.
    keeper_ready, ///< It has left the process group, so a kill of the group will not end it.
    started,
    failed,          ///< `text` says why.
    stopped,         ///< `number` is the signal.
    finished,        ///< `number` is the wait status. Every other process is gone too.
    ended_leftovers, ///< In a session, where a server might have been meant to last.
    out_of_memory,
    out_of_processes,
    refused,          ///< `number` is the Action, `text` the target.
    refused_if_real,  ///< The same, for a path that the sandbox cannot see and the host may lack.
    refused_if_empty, ///< The same, for a file that was made but could not be written.
    dns,              ///< The descriptor carries DNS queries.
    relay,            ///< The answer to dial_inside: the inner and the outer stream.
    /// Connect the descriptor to `address` and `port`, then answer `call`. `number` is 1 if the
    /// warden saw nothing listen there.
    connect,
    /// A question. Descriptors: the seccomp listener, the landing, the namespace. The answer
    /// carries the channel for `connect`, which the gateway's thread reads.
    open_network,
    publish,     ///< A question: a server listens on `port`. `number` is 1 if the host may see it.
    open_socket, ///< A question: the answer carries the host's socket file at `text`, if any.
    reclaim_terminal ///< A question.
};

struct Heading {
    Topic topic{};
    int number = 0;
    std::uint64_t call = 0;
    Address address = {};
    std::uint16_t port = 0;
};

struct Message : Heading {
    std::string text;
    std::vector<Fd> descriptors;
};

/// One end of a socket pair that carries whole messages and descriptors. Any thread may send.
class Channel {
public:
    explicit Channel(Fd socket) : socket_(std::move(socket)) {}
    static std::pair<Fd, Fd> make_pair();

    [[nodiscard]] int fd() const { return socket_.get(); }

    /// A message to a peer that has gone is dropped; receive() is where that shows.
    void send(const Heading& heading, std::string_view text = {},
              const std::vector<int>& descriptors = {}) const;
    /// Unset once the peer has gone.
    [[nodiscard]] std::optional<Message> receive() const;

    /// Sends a question and waits for the answer.
    [[nodiscard]] int ask(const Heading& heading, std::vector<int> descriptors = {}) const;
    /// The same, for an answer that carries a descriptor.
    [[nodiscard]] Fd fetch(const Heading& heading, std::string_view text,
                           std::vector<int> descriptors = {}) const;
    static void answer(const Message& question, int error, const Fd& result = {});

private:
    [[nodiscard]] std::optional<Message> exchange(const Heading& heading, std::string_view text,
                                                  std::vector<int> descriptors) const;

    Fd socket_;
};

} // namespace cordon::sandbox
