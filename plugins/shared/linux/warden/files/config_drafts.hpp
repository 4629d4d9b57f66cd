#pragma once

#include "linux/warden/files/link_guards.hpp"

#include <list>
#include <mutex>

namespace cordon::sandbox {

/// Lets `cp`, `tar` or a checkout create a bare repository's config. Git on the host must never see
/// text that has not been judged, so the command writes to a file in memory, and the real file
/// stays empty until that is closed.
class ConfigDrafts {
public:
    /// `serving` is held whenever the broker is at work, and for each call here.
    ConfigDrafts(Judge& judge, GitRules& git, LinkGuards& links, Claims& claims,
                 std::mutex& serving)
        : judge_(judge), git_(git), links_(links), claims_(claims), serving_(serving) {}

    /// Creates the empty file at `place`, and returns the descriptor for the command.
    Fd begin(const Place& place, int flags, mode_t mode);
    /// Puts each draft that has been closed in its place, or else reports it and removes the file.
    void settle_closed();
    [[nodiscard]] bool are_open() const { return !open_.empty(); }
    /// Whether the file came from a draft, so that its times and mode are the command's to set.
    [[nodiscard]] bool has_made(const Place& place) const;

private:
    struct Draft {
        Fd text;
        Fd folder; ///< It may be moved meanwhile.
    };

    void put_in_place(const Draft& draft);

    Judge& judge_;
    GitRules& git_;
    LinkGuards& links_;
    Claims& claims_;
    std::mutex& serving_;
    std::list<Draft> open_;
    std::set<AbsolutePath> made_;
};

} // namespace cordon::sandbox
