#pragma once

#include "linux/warden/files/acting_as.hpp"
#include "linux/warden/files/drafts.hpp"
#include "linux/warden/files/hard_links.hpp"
#include "linux/warden/files/link_guards.hpp"
#include "linux/warden/git/git_rules.hpp"
#include "linux/warden/git/submodules.hpp"
#include "linux/warden/git/worktrees.hpp"
#include "linux/warden/streams.hpp"
#include "linux/warden/waits.hpp"

namespace cordon::sandbox {

/// The files through which one user's brokers keep in step.
struct SharedFiles {
    Fd lock_file;
    Fd link_ledger;
};

/// The policy as the broker holds it. In a live sandbox, another may take its place.
struct RuleSet {
    RuleSet(Orders orders, std::vector<Rule> rules)
        : orders(std::move(orders)), evaluator(BoundPolicy{.rules = std::move(rules)}) {}

    Orders orders;
    Evaluator evaluator;
};

/// What all of a run's workers share, for its file calls.
struct FileState {
    const Channel& launcher;
    const Streams& streams;
    Waits& waits;
    Roster& roster;
    Steps& steps;
    GitCommands& git_commands;
    ClaimTable claims;
    Fd ledger;
    GitRules::NewRepositories new_repositories = {};
    Worktrees::Made new_worktrees = {};
    Locked<Submodules::History> submodules = {};
    Locked<HardLinks::Known> hard_links = {};
    Drafts drafts = {};
    /// The terminals made in this run. Holding the node keeps a reused number from passing for one.
    Locked<std::map<std::string, Fd>> terminals = {};
    Locked<std::shared_ptr<const RuleSet>> rule_set = {};
    std::atomic<const RuleSet*> rules_in_force = nullptr; ///< The same, to compare with no lock.

    void put_in_force(Orders orders, std::vector<Rule> rules) {
        const auto held = rule_set.lock();
        *held = std::make_shared<RuleSet>(std::move(orders), std::move(rules));
        rules_in_force = held->get();
        hard_links.lock()->own.clear(); // Some of those names may now be closed.
        hard_links.lock()->counted_at.clear();
    }
};

/// What one worker's handlers of file calls share. What these remember of folders is its own.
struct FileContext {
    explicit FileContext(FileState& shared)
        : shared(shared), rule_set(*shared.rule_set.lock()), orders(rule_set->orders),
          ledger(shared.ledger.copy()),
          judge(orders, rule_set->evaluator, ledger, shared.launcher, shared.roster),
          claims(shared.claims, judge.rules(), ledger),
          resolver(claims, orders.has_namespaces || grants_shared_memory(orders)
                               ? ""
                               : orders.temp_dir + "/.shm"),
          recording(orders, judge, shared.steps), git(orders, judge, shared.new_repositories),
          worktrees(orders, judge, claims, shared.new_worktrees),
          submodules(orders, judge, shared.new_repositories, shared.submodules),
          links(orders, judge, git, ledger, claims),
          hard_links(orders, judge, claims, recording, shared.hard_links) {}

    /// At the end of each call.
    void release() {
        claims.release();
        recording.release();
    }

    FileState& shared;
    std::shared_ptr<const RuleSet> rule_set;
    const Orders& orders;
    LinkLedger ledger;
    Judge judge;
    Claims claims;
    Resolver resolver;
    Recording recording;
    GitRules git;
    Worktrees worktrees;
    Submodules submodules;
    LinkGuards links;
    HardLinks hard_links;

private:
    static bool grants_shared_memory(const Orders& orders) {
        return std::ranges::any_of(orders.files.writable, [](const std::string& tree) {
            return is_within("/dev/shm", tree) || is_within(tree, "/dev/shm");
        });
    }
};

/// A path argument: the caller's folder descriptor, and the index of the text.
struct PathArgument {
    int base;
    std::size_t index;
};

inline Place locate(FileContext& context, const Call& call, PathArgument path,
                    Resolver::Follow follow = Resolver::Follow::no) {
    return context.resolver.resolve(call, path.base, call.text(path.index), follow);
}

/// For a change that the broker makes of its own accord. It follows no link.
inline Place claim_place(FileContext& context, const AbsolutePath& path) {
    Place place{.path = path};
    context.claims.name(path);
    settle(place);
    return place;
}

/// For calls that take AT_EMPTY_PATH to mean the descriptor itself.
inline Place locate_at(FileContext& context, const Call& call, PathArgument path, int flags,
                       bool follows) {
    const std::string text = call.text(path.index);
    if (text.empty() && (flags & AT_EMPTY_PATH) != 0)
        return context.resolver.resolve_descriptor(call, path.base);
    return context.resolver.resolve(call, path.base, text,
                                    follows || text.ends_with('/') ? Resolver::Follow::yes
                                                                   : Resolver::Follow::no);
}

/// A device grant is for using the device, not for changing its node.
inline bool is_device_path(const std::string& path) {
    return is_within(path, "/dev") && !is_within(path, "/dev/shm");
}

/// For an open file that has no path here. A pipe or memory file is the command's own; a removed
/// file goes by the name that it had; a stream from outside is not the command's to change.
inline bool may_use_unnamed(FileContext& context, const Place& place, Action action) {
    if (!place.description.starts_with('/') ||
        (place.description.starts_with("/memfd:") && place.status->st_nlink == 0))
        return true;
    const AbsolutePath path = former_path(place.description);
    return path != place.path && !context.shared.streams.include(FileId::of(*place.status)) &&
           context.judge.decide(action, path).allowed();
}

} // namespace cordon::sandbox
