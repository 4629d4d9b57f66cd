#include "linux/warden/files/judge.hpp"

namespace cordon::sandbox {
namespace {

BoundPolicy policy_of(const Orders& orders, std::vector<Rule> rules) {
    BoundPolicy policy;
    policy.rules = std::move(rules);
    policy.ignores_case = orders.folds_case;
    return policy;
}

std::string_view top_folder_in_tmp(std::string_view path) {
    return path.substr(0, path.find('/', 5));
}

} // namespace

Judge::Judge(const Orders& orders, std::vector<Rule> rules, const Channel& launcher)
    : orders_(orders), launcher_(launcher), evaluator_(policy_of(orders, std::move(rules))) {
    if (!orders.files.has_private_tmp) return;
    // The folders that lead to a mount are the host's by name, and a write there must not seem to
    // work.
    for (const Rule& rule : evaluator_.policy().rules) {
        if (!takes_paths(rule.action) || !grants(rule.effect)) continue;
        for (const Target& target : rule.targets) {
            const std::string root = std::get<PathPattern>(target).root();
            if (root.starts_with("/tmp/") && !is_within(root, orders.temp_dir))
                host_folders_in_tmp_.emplace(top_folder_in_tmp(root));
        }
    }
}

std::string Judge::policy_path(const std::string& path) const {
    const FileGrants& files = orders_.files;
    if (files.has_private_tmp && is_within(path, "/tmp") &&
        !host_folders_in_tmp_.contains(top_folder_in_tmp(path))) {
        return orders_.temp_dir + path.substr(4);
    }
    if (!files.has_private_dev || !path.starts_with("/dev/")) return path;
    if (is_within(path, "/dev/shm") &&
        std::ranges::none_of(files.readable, [&](const std::string& tree) {
            return tree.starts_with("/dev/shm/") && is_within(path, tree);
        })) {
        return orders_.temp_dir + path;
    }
    return path == "/dev/console" ? "/dev/tty" : path;
}

const PathIndex::Cursor& Judge::cursor_of_folder(std::string_view folder) const {
    if (const auto known = folders_.find(folder); known != folders_.end()) return known->second;
    if (folders_.size() >= 512) folders_.clear();
    auto cursor = folder == "/"
                      ? evaluator_.paths().root()
                      : PathIndex::step(cursor_of_folder(parent_of(folder)), last_name_of(folder));
    return folders_.emplace(folder, std::move(cursor)).first->second;
}

Decision Judge::decide(Action action, const std::string& path) const {
    const Access access{action, policy_path(path)};
    const PathIndex::Cursor& folder = cursor_of_folder(parent_of(access.subject));
    return cordon::decide(access, path == "/"
                                      ? folder.hits
                                      : PathIndex::step(folder, last_name_of(access.subject)).hits);
}

void Judge::report(Action action, const std::string& target, Counts counts) {
    constexpr std::size_t most_reports = 10'000;
    if (reported_.size() >= most_reports ||
        !reported_.insert(static_cast<char>(counts) + word_for(action) + target).second)
        return;
    launcher_.send(message::Refused{action, target, counts});
}

void Judge::refuse(Action action, const std::string& target) {
    report(action, takes_paths(action) ? policy_path(target) : target);
    throw Failure{EACCES};
}

void Judge::require_spellings(Action action, const Place& place) {
    for (const std::string& spelling : place.spellings) {
        if (decide(action, spelling).is_closed()) refuse(action, spelling);
    }
}

void Judge::require(Action action, const Place& place) {
    require_spellings(action, place);
    if (!decide(action, place.path).allowed()) refuse(action, place.path);
    // Writing there would take a process out of the run's limits.
    if (action == Action::write && orders_.has_cgroup && is_within(place.path, "/sys/fs/cgroup"))
        throw Failure{EACCES};
}

bool Judge::is_mounted(const std::string& path) const {
    return !orders_.has_namespaces || is_within_any(path, orders_.files.readable);
}

bool Judge::is_scaffolding(const Place& place) const {
    return place.is(S_IFDIR) && !is_mounted(place.path) && !is_private(place.path);
}

int Judge::unreachable(Action action, const Place& place, bool must_exist) {
    const int error = place.error != 0 ? place.error : must_exist && !place.status ? ENOENT : 0;
    if (error == ENOENT && !is_mounted(place.path) && !evaluator_.allows(action, place.path)) {
        if (action == Action::write && !is_private(place.path)) refuse(action, place.path);
        report(action, place.path, Counts::if_host_has_it);
    }
    return error;
}

std::optional<std::string> Judge::diverted_by_link(const std::string& path) const {
    const std::string named = policy_path(path);
    const PathIndex::Cursor outer = cursor_of_folder(parent_of(named));
    // The binder follows a link that only this grant could have made, so it must not be made.
    const auto grants_writing = [](const Hit& hit) {
        return grants(hit.rule->effect) && !hit.is_exception && hit.bears_on(Action::write);
    };
    if (std::ranges::none_of(outer.hits, grants_writing)) return std::string(parent_of(path));

    std::optional<std::string> diverted;
    PathIndex::Cursor cursor = PathIndex::step(outer, last_name_of(named));
    // A pattern that is merely waiting in a `**` would forbid every link. It goes by real paths.
    std::erase_if(cursor.nodes, [&](const auto* node) {
        return node->is_any_depth && std::ranges::count(outer.nodes, node) > 0;
    });
    PathIndex::for_each_beneath(cursor, [&](const Hit& hit, const PathIndex::Node& node) {
        if (diverted || !hit.restricts() || !hit.bears_on(Action::write)) return;
        std::string beneath = std::get<PathPattern>(*hit.target).example(path, node.depth);
        if (!decide(Action::write, beneath).allowed()) diverted = std::move(beneath);
    });
    return diverted;
}

bool Judge::leads_to_grant(const std::string& path) const {
    bool leads = false;
    PathIndex::for_each_beneath(
        cursor_of_folder(policy_path(path)), [&](const Hit& hit, const PathIndex::Node&) {
            const auto& pattern = std::get<PathPattern>(*hit.target);
            leads = leads || (!hit.restricts() && is_within(pattern.root(), path) &&
                              decide(Action::write, pattern.example()).allowed());
        });
    return leads && !decide(Action::write, path).is_closed();
}

} // namespace cordon::sandbox
