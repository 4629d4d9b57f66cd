#include "namespaces/private_copies.hpp"

#include "platform/if_copy.hpp"
#include "platform/library_path.hpp"
#include "platform/posix/folder.hpp"

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <linux/magic.h>
#include <sys/vfs.h>

namespace cordon::sandbox {
namespace {

/// A rule's other targets are the links that lead to the same folder.
std::string folder_of(const Rule& rule) {
    return std::get<PathPattern>(rule.targets.back()).root();
}

std::string nearest_existing(std::string path) {
    while (path != "/" && posix::type_of(path) == 0) path = parent_of(path);
    return path;
}

bool is_said_to_be_needless(const std::string& folder, const plugin::Request& request) {
    for (const char* const* variable = request.raw.environment; *variable != nullptr; ++variable) {
        if (std::string_view(*variable).starts_with(needless_copies))
            return std::ranges::contains(split(*variable, "\n"), folder);
    }
    return false;
}

bool can_hold_layers(const std::string& store) {
    struct statfs disk{};
    ::statfs(nearest_existing(store).c_str(), &disk);
    return disk.f_type != OVERLAYFS_SUPER_MAGIC && disk.f_type != NFS_SUPER_MAGIC &&
           disk.f_type != V9FS_MAGIC;
}

} // namespace

PrivateCopies::PrivateCopies(const plugin::Request& original) : original_(original) {
    const auto* given = plugin::extension_of<cordon_private_folders_1>(original.raw);
    if (given == nullptr || given->count == 0) return;
    store_ = given->store;
    std::set<std::string> folders;
    for (const Rule& rule : original.policy().rules) {
        if (rule.is_for_private_folder && obstacle_to(folder_of(rule)) == nullptr)
            folders.insert(folder_of(rule));
    }
    for (const std::string& folder : folders) {
        if (!is_within_any(folder, folders_)) folders_.push_back(folder);
    }
    for (const Rule& rule : original.policy().rules) {
        if (rule.is_for_private_folder && !is_within_any(folder_of(rule), folders_))
            obstacles_[&rule] = obstacle_to(folder_of(rule));
    }
    rewritten_.emplace(original, [this](const Rule& rule) { return rewrite(rule); });
}

const char* PrivateCopies::obstacle_to(const std::string& folder) const {
    if (is_standard(folder) && is_said_to_be_needless(folder, original_))
        return "this command shows no sign of using it";
    if (is_within(store_, folder) || is_within(folder, store_))
        return "Cordon keeps its copies there";
    if (is_within("/tmp", folder) || is_within(original_.raw.temp_dir, folder) ||
        is_within_any(folder, {"/proc", "/dev", "/sys", original_.raw.temp_dir}))
        return "the sandbox has its own folder there";
    if (!original_.evaluator().allows(Action::read, folder)) return "another rule hides it";
    if (!can_hold_layers(store_)) return "the disk of $XDG_STATE_HOME cannot hold an overlay";
    const std::string existing = nearest_existing(folder);
    if (!exists_without_links(existing) || posix::type_of(existing) != S_IFDIR)
        return "it is not a folder";
    // A mount needs a folder to go on, and none may be made in the host's.
    if (existing != folder &&
        (is_within(folder, "/tmp") ||
         is_within_any(folder, plan_files(original_, {true, true}).grants.readable)))
        return "it does not exist";
    return nullptr;
}

std::vector<Rule> PrivateCopies::rewrite(const Rule& rule) const {
    if (!rule.is_for_private_folder || obstacles_.contains(&rule)) return {rule};
    std::vector<Rule> rules{rule.on_copy()};
    // Moving a folder above it would move the host's own out from under the rule.
    const std::string folder = folder_of(rule);
    const bool may_be_moved = std::ranges::any_of(
        original_.evaluator().hits({Action::write, std::string(parent_of(folder))}),
        [](const Hit& hit) { return grants(hit.rule->effect) && hit.bears_on(Action::write); });
    if (may_be_moved && std::ranges::contains(folders_, folder)) {
        rules.push_back({Effect::deny,
                         Action::write,
                         {PathPattern::literal(folder)},
                         {PathPattern(Glob::escape(folder) + "/*")},
                         "",
                         rule.origin});
    }
    return rules;
}

bool PrivateCopies::is_standard(const std::string& folder) const {
    return std::ranges::all_of(original_.policy().rules, [&](const Rule& rule) {
        return !rule.is_for_private_folder || rule.origin.is_standard ||
               !is_within(folder_of(rule), folder);
    });
}

std::string PrivateCopies::store_for(const std::string& folder) const {
    return join_path(store_, boost::uuids::to_string(
                                 boost::uuids::name_generator_sha1(boost::uuids::uuid{})(folder)));
}

void PrivateCopies::give_verdicts(const plugin::Verdicts& verdicts) const {
    for (const auto& [rule, obstacle] : obstacles_)
        verdicts.rule(*rule, plugin::Verdict::stricter,
                      std::string("it has no copy, so it cannot be written: ") + obstacle);
}

} // namespace cordon::sandbox
