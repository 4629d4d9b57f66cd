#pragma once

#include "linux/common/locked.hpp"
#include "linux/common/messages.hpp"
#include "linux/warden/process/table.hpp"

#include <map>
#include <set>
#include <unordered_set>

namespace cordon::sandbox {

/// Which command of a live sandbox each process belongs to: the one whose minder it descends from.
/// Any thread may use this.
class Roster {
public:
    void add(pid_t minder, message::CommandNumber command) {
        (*by_minder_.lock())[minder] = command;
    }
    void remove(pid_t minder) {
        reported_.lock()->erase(minded_by(minder));
        approved_.lock()->erase(minded_by(minder));
        by_minder_.lock()->erase(minder);
    }

    /// Each refusal is reported once for a command, and only so many are.
    bool is_news(message::CommandNumber command, std::string refusal) {
        constexpr std::size_t most_reports = 10'000;
        const auto reported = reported_.lock();
        std::unordered_set<std::string>& known = (*reported)[command];
        return known.size() < most_reports && known.insert(std::move(refusal)).second;
    }

    /// A person has let the command write `path`, and what is beneath it.
    void approve(message::CommandNumber command, const AbsolutePath& path) {
        (*approved_.lock())[command].insert(path);
    }
    bool is_approved(message::CommandNumber command, AbsolutePath path) {
        const auto approved = approved_.lock();
        const auto paths = approved->find(command);
        if (paths == approved->end()) return false;
        while (!path.is_root() && !paths->second.contains(path)) path = path.parent();
        return paths->second.contains(path);
    }

    [[nodiscard]] message::CommandNumber command_of(pid_t thread) const {
        if (by_minder_.lock()->empty()) return 0;
        // A minder leads a session, and few processes leave it.
        if (const auto command = minded_by(::getsid(thread)); command != 0) return command;
        for (auto process = process_info(thread); process;
             process = process_info(process->parent)) {
            if (process->parent == ::getpid()) return minded_by(process->pid);
        }
        return 0;
    }

private:
    [[nodiscard]] message::CommandNumber minded_by(pid_t minder) const {
        const auto commands = by_minder_.lock();
        const auto found = commands->find(minder);
        return found == commands->end() ? 0 : found->second;
    }

    mutable Locked<std::map<pid_t, message::CommandNumber>> by_minder_;
    Locked<std::map<message::CommandNumber, std::unordered_set<std::string>>> reported_;
    Locked<std::map<message::CommandNumber, std::set<AbsolutePath>>> approved_;
};

} // namespace cordon::sandbox
