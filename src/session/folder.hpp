#pragma once

#include "session/messages.hpp"
#include "support/json.hpp"

namespace cordon::session {

/// A session's folder. Besides $TMP, it holds the server's socket and lock, its name and its owner.
class SessionFolder {
public:
    explicit SessionFolder(AbsolutePath path) : path_(std::move(path)) {}

    [[nodiscard]] const AbsolutePath& path() const { return path_; }

    /// The server holds this for as long as it lives. Empty if another process has it.
    [[nodiscard]] Fd try_lock() const;
    /// With the lock held.
    [[nodiscard]] Fd listen() const;
    [[nodiscard]] bool has_socket() const;
    void remove_socket() const;
    void remove() const;

    /// Unset if no server listens.
    [[nodiscard]] std::optional<Channel> connect() const;

    void record_name(const Project& project) const;
    /// Its `id` and `workspace`. Null until a command has got as far as a sandbox.
    [[nodiscard]] Json name() const;

    void record_owner(pid_t owner) const;
    /// Becomes readable when the owner has ended. Empty if there is none, or it has ended already.
    [[nodiscard]] Fd watch_owner() const;

private:
    AbsolutePath path_;
};

} // namespace cordon::session
