#pragma once

#include "cordon/plugin/request.hpp"

#include <functional>

/// For a backend that can only grant or cover whole trees that exist at launch: mounts, or ACLs.
namespace cordon::plugin {

enum class TreeAccess { hidden, read, write };

/// By path, so that a folder comes before what is in it. A deeper entry overrides its ancestors.
using Trees = std::map<std::string, TreeAccess>;

struct TreeAbilities {
    /// Whether `path` exists, with no link on the way to it. The run's $TMP is taken to.
    std::function<bool(const std::string& path)> exists;
    /// Whether a tree inside another can be given less access.
    bool can_nest = true;
};

namespace detail {

/// Whether a grant reaches something that `restriction` closes.
inline bool is_reached_by(const Evaluator& rules, const Hit& restriction, const Trees& trees) {
    const auto& pattern = std::get<PathPattern>(*restriction.target);
    return std::ranges::any_of(trees, [&](const auto& tree) {
        if (restriction.rule->action == Action::write && tree.second != TreeAccess::write)
            return false;
        const PathIndex::Cursor cursor = rules.paths().at(tree.first);
        const Action action = tree.second == TreeAccess::write ? Action::write : Action::read;
        bool is_reached = std::ranges::count(cursor.hits, restriction) > 0 &&
                          !decide({action, tree.first}, cursor.hits).allowed();
        PathIndex::for_each_beneath(cursor, [&](const Hit& hit, const PathIndex::Node& node) {
            is_reached =
                is_reached || (hit == restriction &&
                               !rules.allows(action, pattern.example(tree.first, node.depth)));
        });
        return is_reached;
    });
}

} // namespace detail

/// Judged by an entry that no rule names, since a rule may pin a folder and leave its entries free.
inline TreeAccess access_at(const Evaluator& rules, const std::string& path) {
    const std::string entry = join_path(path, "\x01");
    if (!rules.allows(Action::read, path)) return TreeAccess::hidden;
    return rules.allows(Action::write, path) || rules.allows(Action::write, entry)
               ? TreeAccess::write
               : TreeAccess::read;
}

/// An entry that says what its nearest ancestor says is not needed.
inline void drop_implied(Trees& trees) {
    for (auto entry = trees.begin(); entry != trees.end();) {
        std::string above = entry->first;
        while (above != "/" && !trees.contains(above = parent_of(above))) {
        }
        const auto ancestor = above == entry->first ? trees.end() : trees.find(above);
        const bool is_implied =
            (ancestor == trees.end() ? TreeAccess::hidden : ancestor->second) == entry->second;
        entry = is_implied ? trees.erase(entry) : std::next(entry);
    }
}

/// Works out the trees, and gives a verdict on every `read`, `write` and `git-config` rule.
inline Trees plan_trees(const Request& request, const Verdicts& verdicts,
                        const TreeAbilities& abilities) {
    const Evaluator& rules = request.evaluator();
    const auto tree_of = [&](const Target& target) {
        const auto& pattern = std::get<PathPattern>(target);
        const std::string root = pattern.root();
        return pattern.is_literal() && (root == request.raw.temp_dir || abilities.exists(root))
                   ? std::optional(root)
                   : std::nullopt;
    };
    std::vector<const Rule*> file_rules;
    for (const Rule& rule : request.policy().rules) {
        if (rule.action == Action::read || rule.action == Action::write)
            file_rules.push_back(&rule);
        if (rule.action == Action::git_config)
            verdicts.rule(rule, Verdict::stricter,
                          "git's config is guarded as a whole, or not at all");
    }

    Trees granted;
    for (const Rule* rule : file_rules) {
        for (const Target& target : rule->targets) {
            const auto root = grants(rule->effect) ? tree_of(target) : std::nullopt;
            if (root && access_at(rules, *root) != TreeAccess::hidden)
                granted[*root] = access_at(rules, *root);
        }
    }
    Trees trees = granted;
    for (const Rule* rule : file_rules) {
        bool is_partial = false;
        bool is_stricter = false;
        for_each_target(*rule, [&](const Hit& hit) {
            const auto root = tree_of(*hit.target);
            if (!hit.restricts()) {
                is_stricter = is_stricter || !root;
            } else if (detail::is_reached_by(rules, hit, granted)) {
                is_partial = true;
                if (root && abilities.can_nest && rule->except.empty())
                    trees.try_emplace(*root, access_at(rules, *root));
            }
        });
        if (is_partial) {
            verdicts.rule(*rule, Verdict::partial,
                          abilities.can_nest
                              ? "inside a granted folder it holds only for plain paths that exist "
                                "at launch, and only until they or their folders are replaced"
                              : "it does not hold inside a granted folder");
        } else if (rule->effect == Effect::ask) {
            verdicts.rule(*rule, Verdict::stricter, "nobody is asked, so it can only be read");
        } else if (is_stricter) {
            verdicts.rule(*rule, Verdict::stricter,
                          "only plain paths that exist at launch are opened");
        } else {
            verdicts.rule(*rule, Verdict::exact);
        }
    }
    drop_implied(trees);
    return trees;
}

/// For a backend that leaves the command no network, no sockets of the host's by name and no
/// keychain. A grant of one of those gets `none`: quietly granting nothing would only hide the
/// problem.
inline void give_offline_verdicts(const Request& request, const Verdicts& verdicts) {
    for (const Rule& rule : request.policy().rules) {
        switch (rule.action) {
        case Action::read:
        case Action::write:
        case Action::git_config: break; // plan_trees judges these.
        case Action::connect:
        case Action::listen:
        case Action::keychain:
        case Action::socket:
            if (grants(rule.effect)) {
                verdicts.rule(rule, Verdict::none, "this backend cannot grant that");
            } else if (rule.action == Action::socket) {
                verdicts.rule(rule, Verdict::partial,
                              "a socket inside a granted folder can be reached");
            } else {
                verdicts.rule(rule, Verdict::exact);
            }
            break;
        case Action::env:
        case Action::secret:
        case Action::bypass: break; // Cordon holds these itself, and sends none.
        }
    }
    verdicts.secrets(Verdict::none, "this backend cannot send connections through the gateway");
}

} // namespace cordon::plugin
