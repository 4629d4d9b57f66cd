#include "platform/posix/remove_tree.hpp"

#include <filesystem>

namespace cordon::posix {
namespace {

namespace fs = std::filesystem;

void unlock_folders(const fs::path& path) {
    std::error_code ignored;
    fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, ignored);
    for (const auto& entry : fs::directory_iterator(path, ignored)) {
        if (fs::is_directory(entry.symlink_status(ignored))) unlock_folders(entry.path());
    }
}

} // namespace

void remove_tree(const std::string& path) {
    std::error_code error;
    fs::remove_all(path, error);
    if (!error || !fs::is_directory(fs::symlink_status(path, error))) return;
    unlock_folders(path); // Go, for one, leaves read-only folders.
    fs::remove_all(path, error);
}

} // namespace cordon::posix
