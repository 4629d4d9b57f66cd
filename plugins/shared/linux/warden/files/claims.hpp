#pragma once

#include "linux/common/channel.hpp"
#include "linux/common/lock_file.hpp"
#include "linux/warden/files/rule_book.hpp"

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>

/// Between judging a path and acting on it, no other brokered call may change what the path means,
/// as moving a folder onto `.git` would. So a call first claims each name that it uses, and all of
/// each folder that it moves or inspects. Calls wait for each other only where their claims meet,
/// within a run and across all of the user's runs.
namespace cordon::sandbox {

/// Paths are hashed to ranges of the lock file, so that a folder's holds all of those beneath it.
/// Unrelated paths may rarely meet, which costs only a wait.
Span span_of_tree(const AbsolutePath& path);
Span span_of_name(const AbsolutePath& path);

/// The claims of one run. The kernel cannot tell its threads apart, so this does.
class ClaimTable {
public:
    explicit ClaimTable(Fd lock_file) : file_(std::move(lock_file)) {}

    [[nodiscard]] bool try_take(Span span, const void* owner);
    /// `owner` must hold nothing, so that no two can wait for each other.
    void wait_and_take(Span span, const void* owner);
    void release(const std::vector<Span>& spans, const void* owner);
    /// Goes up each time that a call may have moved a folder.
    [[nodiscard]] std::uint64_t moves() const { return moves_; }

private:
    struct Entry {
        Span span;
        const void* owner;
    };

    LockFile file_;
    std::atomic<std::uint64_t> moves_ = 0;
    std::mutex mutex_;
    std::condition_variable released_;
    std::list<Entry> entries_; ///< Held or waited for, oldest first.
};

/// The claims of one thread of the broker.
class Claims {
public:
    Claims(ClaimTable& table, const RuleBook& rules, LinkLedger& ledger)
        : table_(table), rules_(rules), ledger_(ledger) {}
    Claims(const Claims&) = delete;
    Claims& operator=(const Claims&) = delete;
    ~Claims() { release(); }

    /// Runs `change`, and starts it again each time that it had to wait for a claim. So it must
    /// claim all that it needs before it changes anything. Its claims last until release().
    template <class Change>
    auto run(Change change) {
        for (;;) {
            is_changing_ = true;
            try {
                return change();
            } catch (const Taken& taken) {
                release();
                wait_for(taken.span);
            }
        }
    }
    void release();
    [[nodiscard]] std::uint64_t moves() const { return table_.moves(); }
    [[nodiscard]] bool is_changing() const { return is_changing_; }

    /// These do nothing outside run(), since reading needs no claim. They return whether the claim
    /// is new, in which case what was seen there before may be out of date.
    bool name(const AbsolutePath& path);
    bool tree(const AbsolutePath& path);

private:
    struct Taken {
        Span span;
    };

    bool take(Span span);
    void wait_for(Span span);

    ClaimTable& table_;
    const RuleBook& rules_;
    LinkLedger& ledger_;
    bool is_changing_ = false;
    std::vector<Span> held_;
};

} // namespace cordon::sandbox
