#include "linux/launcher/file_plan.hpp"

#include "cordon/private_tmp.hpp"
#include "platform/posix/folder.hpp"

#include <unordered_map>

namespace cordon::sandbox {
namespace {

using PathSet = std::set<std::string, std::less<>>;

bool is_covered(std::string_view path, const PathSet& trees) {
    for (; !trees.contains(path); path = parent_of(path)) {
        if (path == "/") return false;
    }
    return true;
}

Paths outermost(const PathSet& trees) {
    Paths kept;
    std::ranges::copy_if(trees, std::back_inserter(kept), [&](const std::string& path) {
        return path == "/" || !is_covered(parent_of(path), trees);
    });
    return kept;
}

/// bwrap takes only so many arguments, and reads the table of mounts again for each new one.
constexpr std::size_t most_mounts = 256;

/// Puts folders in place of the trees that they hold, where they hold the most, until few enough
/// are left. Returns whether it did.
bool merge_into_few(PathSet& trees) {
    for (bool has_merged = false;; has_merged = true) {
        const Paths separate = outermost(trees);
        if (separate.size() <= most_mounts) return has_merged;
        std::map<std::string_view, std::size_t> counts;
        for (const std::string& tree : separate) {
            for (auto folder = parent_of(tree); folder != "/"; folder = parent_of(folder)) {
                if (folder != "/tmp" && !is_within(folder, "/dev")) ++counts[folder];
            }
        }
        // The deepest folder that holds a good part of them shows the least besides.
        constexpr std::size_t good_part = 16;
        std::string_view best;
        for (const auto& [folder, count] : counts) {
            if (count >= good_part && folder.size() > best.size()) best = folder;
        }
        if (best.empty()) return has_merged;
        trees.emplace(best);
    }
}

class Planner {
public:
    Planner(const plugin::Request& request, FileAbilities abilities, Paths private_copies)
        : request_(request), evaluator_(request.evaluator()), abilities_(abilities) {
        for (const std::string& folder : private_copies) types_[folder] = S_IFDIR;
        plan_.private_copies = std::move(private_copies);
    }

    FilePlan run() {
        std::vector<Hit> others;
        for (const Rule& rule : request_.policy().rules) {
            if (!grants(rule.effect) || !takes_paths(rule.action)) continue;
            for (const Target& target : rule.targets) {
                if (!add_whole_tree({&rule, &target})) others.push_back({&rule, &target});
            }
        }
        for (const Hit& grant : others) add_part_of_tree(grant);

        FileGrants& grants = plan_.grants;
        const auto may_be_mounted = [&](const AbsolutePath& path) {
            return type_of(path) == S_IFDIR || type_of(path) == S_IFLNK;
        };
        grants.has_private_tmp =
            abilities_.has_namespaces &&
            PrivateTmp::is_possible(evaluator_, AbsolutePath(request_.raw.temp_dir),
                                    may_be_mounted);
        grants.has_private_dev = abilities_.has_namespaces && !is_covered("/dev", writable_);
        if (abilities_.has_namespaces) {
            // The broker then keeps the command to the trees that were granted.
            grants.brokers_reads |= merge_into_few(writable_);
            readable_.insert(writable_.begin(), writable_.end());
            grants.brokers_reads |= merge_into_few(readable_);
        }
        grants.readable = outermost(readable_);
        grants.writable = outermost(writable_);
        if (!grants.has_private_dev && is_covered("/dev", writable_)) add_devices("/dev", 1);
        for (const std::string& tree : grants.readable) check_for_hidden(tree);
        grants.brokers_reads |= request_.raw.wants_all_refusals != 0;
        if (grants.brokers_reads) grants.holes.clear();

        std::erase_if(plan_.links,
                      [&](const auto& link) { return is_covered(link.first, readable_); });
        note_what_was_looked_at();
        return std::move(plan_);
    }

private:
    mode_t type_of(const std::string& path) {
        const auto [known, is_new] = types_.try_emplace(path);
        if (is_new) known->second = path == request_.raw.temp_dir ? S_IFDIR : posix::type_of(path);
        return known->second;
    }

    /// What lies inside a tree comes and goes with no change to the plan.
    void note_what_was_looked_at() {
        for (const auto& [path, type] : types_) {
            const std::string_view folder = parent_of(path);
            const bool is_inside_tree = path != "/" && is_covered(folder, writable_);
            const bool is_plain_waypoint = type == S_IFDIR && !readable_.contains(path);
            if (!is_inside_tree && !is_plain_waypoint) plan_.looked_at.push_back(path);
        }
        for (const auto& listing : listings_) plan_.listed.push_back(listing.first);
    }

    /// Notes the links that `path` leads through, if any. The binder has granted what they point to
    /// where that is safe, so the plan only needs them to exist.
    bool note_links(const std::string& path, int hops_left = 40) {
        if (is_within(path, request_.raw.temp_dir)) return false;
        std::string walked = "/";
        for (const std::string_view name : split(path, "/")) {
            walked = join_path(walked, name);
            if (type_of(walked) == 0) break;
            if (type_of(walked) != S_IFLNK) continue;
            const std::string text = posix::read_link(walked).value_or(".");
            plan_.links[walked] = text;
            if (hops_left > 0)
                note_links(
                    normal_path(join_path(text, relative_to(path, walked)), parent_of(walked)),
                    hops_left - 1);
            return true;
        }
        return false;
    }

    void expose(const std::string& path, Action action) {
        readable_.insert(path);
        if (action == Action::write) writable_.insert(path);
    }

    /// Returns false for a grant that is not simply an existing folder or a device.
    bool add_whole_tree(const Hit& grant) {
        const auto& pattern = std::get<PathPattern>(*grant.target);
        const std::string root = pattern.root();
        if (note_links(root) || grant.rule->action == Action::socket || is_void(grant, root))
            return true;
        if (grant.rule->action == Action::write && is_within(root, "/dev") &&
            !is_within(root, "/dev/shm") && !(root == "/dev" && pattern.is_literal())) {
            add_devices(root, 2);
            return true;
        }
        if (!pattern.is_literal() || type_of(root) != S_IFDIR) return false;
        expose(root, grant.rule->action);
        whole_.insert(root);
        return true;
    }

    /// A grant that a plain `deny read` swallows needs no mount.
    bool is_void(const Hit& grant, const std::string& root) const {
        return std::ranges::any_of(evaluator_.paths().at(root).hits, [&](const Hit& hit) {
            return hit.is_exception
                       ? hit.rule == grant.rule
                       : hit.rule->effect == Effect::deny && hit.rule->action == Action::read &&
                             hit.rule->except.empty();
        });
    }

    /// Patterns, single files and absent paths.
    void add_part_of_tree(const Hit& grant) {
        const auto& pattern = std::get<PathPattern>(*grant.target);
        const Action action = grant.rule->action;
        std::string folder = pattern.root();
        if (is_covered(folder, action == Action::write ? writable_ : readable_)) return;
        if (action == Action::read && (pattern.is_literal() || grant.rule->origin.is_standard)) {
            // Brokering every read for the sake of ~/.gitconfig would cost more than it gives.
            for (const std::string& path : existing_matches(pattern)) {
                if (note_links(path)) continue;
                expose(path, action);
                whole_.insert(path);
            }
            plan_.fixed_at_launch.insert(grant.rule);
            return;
        }
        while (type_of(folder) != S_IFDIR && folder != "/") folder = parent_of(folder);
        plan_.grants.brokers_reads |= !is_covered(folder, whole_);
        expose(folder, action);
    }

    void add_devices(const std::string& path, int depth) {
        // Terminals belong to someone, so the broker opens those.
        if (is_within(path, "/dev/pts") || path == "/dev/ptmx" || path == "/dev/shm") return;
        const mode_t type = type_of(path);
        if (type == S_IFDIR && depth > 0) {
            for (const auto& entry : posix::entries_of(path))
                add_devices(join_path(path, entry.name), depth - 1);
        } else if ((type == S_IFCHR || type == S_IFBLK) && evaluator_.allows(Action::write, path)) {
            plan_.grants.devices.push_back(path);
        }
    }

    /// Finds out whether anything in a readable tree must stay unreadable.
    void check_for_hidden(const std::string& tree) {
        FileGrants& grants = plan_.grants;
        const PathIndex::Cursor cursor = evaluator_.paths().at(tree);
        grants.brokers_reads |= !decide({Action::read, tree}, cursor.hits).allowed();
        if (type_of(tree) != S_IFDIR) return;
        PathIndex::for_each_beneath(cursor, [&](const Hit& hit, const PathIndex::Node&) {
            if (!hit.restricts() || !hit.bears_on(Action::read) || grants.brokers_reads) return;
            const auto& pattern = std::get<PathPattern>(*hit.target);
            const bool is_system_secret = hit.rule->origin.is_standard &&
                                          is_within(pattern.root(), "/etc") &&
                                          !is_covered(pattern.root(), writable_);
            if (is_system_secret) cut_out(pattern);
            grants.brokers_reads |= !is_system_secret;
            if (grants.brokers_reads) plan_.hides_inside_grant = hit.rule;
        });
    }

    /// The system's own secrets are few and closed to most users already. Cutting out the rest
    /// keeps the broker out of the default policy's reads.
    void cut_out(const PathPattern& secret) {
        for (const std::string& path : existing_matches(secret)) {
            if (::access(path.c_str(), R_OK) != 0 || evaluator_.allows(Action::read, path))
                continue;
            plan_.grants.holes.push_back(path);
            plan_.grants.brokers_reads |= !abilities_.has_landlock || type_of(path) == S_IFDIR;
        }
    }

    /// For a pattern whose only wildcards are in its last name.
    Paths existing_matches(const PathPattern& pattern) {
        const std::string root = pattern.root();
        if (pattern.is_literal()) return type_of(root) != 0 ? Paths{root} : Paths{};
        const auto [listing, is_new] = listings_.try_emplace(root);
        if (is_new) listing->second = posix::entries_of(root);
        Paths matches;
        for (const auto& entry : listing->second) {
            if (pattern.names().back().matches(entry.name))
                matches.push_back(join_path(root, entry.name));
        }
        return matches;
    }

    const plugin::Request& request_;
    const Evaluator& evaluator_;
    FileAbilities abilities_;
    FilePlan plan_;
    PathSet readable_;
    PathSet writable_;
    PathSet whole_; ///< Readable because a rule grants all of it.
    std::unordered_map<std::string, mode_t> types_;
    std::map<std::string, std::vector<posix::FolderEntry>> listings_;
};

} // namespace

FilePlan plan_files(const plugin::Request& request, FileAbilities abilities, Paths private_copies) {
    return Planner(request, abilities, std::move(private_copies)).run();
}

} // namespace cordon::sandbox
