#pragma once

#include "os/files.hpp"
#include "workspace/places.hpp"

/// What Cordon keeps for each workspace: its $CACHE, the copies of its private folders, and its
/// undo record. Beside each folder is a file that names the workspace.
namespace cordon {

inline AbsolutePath copies_root(const Host& host) { return host.state_dir / "private"; }

/// What agents keep while they run whole. It holds history, so it is never cleared.
inline AbsolutePath agents_root(const Host& host) { return host.state_dir / "agents"; }

inline AbsolutePath undo_root(const Host& host) { return host.state_dir / "undo"; }

/// Makes one of those folders, and keeps it from being cleared for as long as this object lives.
class StorageInUse {
public:
    StorageInUse(const AbsolutePath& folder, const AbsolutePath& workspace);

private:
    os::Claim claim_;
};

struct WorkspaceStorage {
    std::string name;      ///< Of each of its folders.
    std::string workspace; ///< Empty for a cache from before Cordon recorded that.
    AbsolutePaths caches;
    AbsolutePaths copies;
    AbsolutePaths undo_records;

    [[nodiscard]] bool is_in_use() const;
    void clear() const;
};

std::vector<WorkspaceStorage> list_storage(const Host& host);
/// What the files beneath `folders` hold, as far as they can be listed.
std::uintmax_t bytes_in(const AbsolutePaths& folders);

} // namespace cordon
