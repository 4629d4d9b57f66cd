#pragma once

#include <cstdint>
#include <memory>

namespace cordon::os {

/// Moves bytes from one non-blocking socket to another, inside the kernel where it can. It holds
/// memory or descriptors only while the receiver is behind. For use on one thread.
class Conveyor {
public:
    enum class State { wants_input, wants_room, wants_turn, ended, source_failed, sink_failed };

    Conveyor();
    Conveyor(const Conveyor&) = delete;
    Conveyor& operator=(const Conveyor&) = delete;
    ~Conveyor();

    /// Moves what it can without blocking, and says why it stopped.
    State move(std::intptr_t source, std::intptr_t sink);

private:
    struct Load;
    std::unique_ptr<Load> load_;
};

void close_socket(std::intptr_t socket);

/// How many bytes the peer has yet to acknowledge. Zero where the system does not say.
std::size_t unsent_bytes(std::intptr_t socket);

} // namespace cordon::os
