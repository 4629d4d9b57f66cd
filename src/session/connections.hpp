#pragma once

#include "session/service.hpp"

#include <sys/socket.h>

#include <condition_variable>

namespace cordon::session {

/// Serves each client on a thread of its own.
class Connections {
public:
    Connections() = default;
    Connections(const Connections&) = delete;
    Connections& operator=(const Connections&) = delete;
    /// Stops listening to the clients, which ends their commands, and waits for the threads.
    ~Connections() {
        std::unique_lock lock(mutex_);
        for (const int socket : sockets_) ::shutdown(socket, SHUT_RD);
        changed_.wait(lock, [&] { return sockets_.empty(); });
    }

    /// Whatever `serve` throws is reported to the client.
    void add(Fd socket, std::function<void(const Channel&)> serve) {
        const std::scoped_lock lock(mutex_);
        const int number = socket.get();
        std::thread([this, client = Channel(std::move(socket)), serve = std::move(serve)] {
            try {
                serve(client);
            } catch (const std::exception& error) {
                try {
                    report_failure(client, error);
                } catch (
                    const std::exception&) { // NOLINT(*-empty-catch): it sees the socket close.
                }
            }
            const std::scoped_lock leaving(mutex_);
            sockets_.erase(client.fd());
            changed_.notify_all();
        }).detach();
        sockets_.insert(number);
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::set<int> sockets_;
};

} // namespace cordon::session
