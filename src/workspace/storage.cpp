#include "workspace/storage.hpp"

#include "platform/library_path.hpp"

namespace cordon {
namespace {

std::string record_of(const AbsolutePath& folder) { return folder.text() + ".workspace"; }

std::string prepared_record(const AbsolutePath& folder, const AbsolutePath& workspace) {
    os::make_private_folder(folder);
    std::string record = record_of(folder);
    if (os::kind_of(record) == os::Kind::missing) os::replace_file(record, workspace.text());
    return record;
}

} // namespace

StorageInUse::StorageInUse(const AbsolutePath& folder, const AbsolutePath& workspace)
    : claim_(prepared_record(folder, workspace)) {}

bool WorkspaceStorage::is_in_use() const {
    return std::ranges::any_of(caches, [](const AbsolutePath& cache) {
        return os::kind_of(record_of(cache)) != os::Kind::missing &&
               os::Claim::is_claimed(record_of(cache));
    });
}

void WorkspaceStorage::clear() const {
    for (const AbsolutePaths* folders : {&caches, &copies, &undo_records}) {
        for (const AbsolutePath& folder : *folders) {
            os::remove_tree(folder);
            if (os::kind_of(folder) != os::Kind::missing)
                throw Error("cannot remove all of " + ticked(folder));
            os::remove_tree(record_of(folder));
        }
    }
}

std::vector<WorkspaceStorage> list_storage(const Host& host) {
    std::map<std::string, WorkspaceStorage> by_name;
    for (const auto& [root, kind] :
         {std::pair(host.cache_root, &WorkspaceStorage::caches),
          {host.runtime_dir / "cache", &WorkspaceStorage::caches},
          {copies_root(host), &WorkspaceStorage::copies},
          {undo_root(host), &WorkspaceStorage::undo_records},
          {host.runtime_dir / "undo", &WorkspaceStorage::undo_records}}) {
        for (const std::string& name : os::names_in(root)) {
            if (os::kind_of(root / name) != os::Kind::folder) continue;
            WorkspaceStorage& storage = by_name[name];
            storage.name = name;
            (storage.*kind).push_back(root / name);
            if (storage.workspace.empty())
                storage.workspace = os::read_or_empty(record_of(root / name));
        }
    }
    std::vector<WorkspaceStorage> all;
    for (auto& entry : by_name) all.push_back(std::move(entry.second));
    std::ranges::stable_sort(all, {}, &WorkspaceStorage::workspace);
    return all;
}

std::uintmax_t bytes_in(const AbsolutePaths& folders) {
    namespace fs = std::filesystem;
    std::uintmax_t bytes = 0;
    for (const AbsolutePath& folder : folders) {
        std::error_code error;
        for (fs::recursive_directory_iterator entry(
                 library_path(folder), fs::directory_options::skip_permission_denied, error);
             !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
            std::error_code gone;
            const std::uintmax_t size =
                fs::is_regular_file(entry->symlink_status(gone)) ? entry->file_size(gone) : 0;
            // A large file's base has a name in each step that uses it.
            const std::uintmax_t names = entry->path().extension() == ".base" ? 0 : 1;
            bytes += gone ? 0 : size * names;
        }
    }
    return bytes;
}

} // namespace cordon
