#pragma once

#include "linux/common/locked.hpp"
#include "linux/warden/git/earlier_files.hpp"

#include <set>

namespace cordon::sandbox {

/// One git command, with the further gits that it starts to do its work.
struct GitCommand {
    /// What has become of the guarded files that it has begun to write.
    struct Guarded {
        /// Git believes that it has removed or written these, and they are as they were.
        std::set<AbsolutePath> unconfirmed;
        bool is_any_refused = false;
    };

    [[nodiscard]] bool has_ended() const;
    /// Such as `switch`.
    [[nodiscard]] std::string subcommand() const;

    pid_t first_process;
    Fd first_process_folder; ///< In /proc. It is empty once the process has ended.
    Locked<Guarded> guarded = {};

    std::mutex turn = {}; ///< Held throughout each of its changes, for the members below.
    EarlierFiles earlier = {};
    std::set<AbsolutePath> index_locks = {};
    bool has_failed = false;
};

/// Knows git by its name. A program that takes the name gains nothing: each change that is made or
/// put back for it is judged like any other. Any thread may use this.
class GitCommands {
public:
    /// Null unless the caller is git.
    std::shared_ptr<GitCommand> of(Caller& caller);
    void forget_ended();

private:
    Locked<std::map<pid_t, std::shared_ptr<GitCommand>>> by_first_process_;
};

} // namespace cordon::sandbox
