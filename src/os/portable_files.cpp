// The parts of files.hpp that the standard library covers on every system.
#include "os/files.hpp"
#include "platform/library_path.hpp"

namespace cordon::os {

Error too_large(const std::string& path, std::size_t limit) {
    return Error(ticked(path) + " is over the limit of " + std::to_string(limit >> 20U) + " MiB");
}

WorkingFolder::WorkingFolder(const std::string& path) : previous_(current_folder()) {
    std::filesystem::current_path(library_path(path));
}

WorkingFolder::~WorkingFolder() {
    std::error_code ignored;
    std::filesystem::current_path(library_path(previous_), ignored);
}

std::vector<std::string> names_in(const std::string& folder) {
    std::error_code error;
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(library_path(folder), error)) {
        const std::u8string name = entry.path().filename().u8string();
        names.emplace_back(name.begin(), name.end());
    }
    if (error && error != std::errc::no_such_file_or_directory &&
        error != std::errc::not_a_directory) {
        throw Error("cannot list " + ticked(folder) + ": " + error.message(),
                    "if it is yours, run `chmod u+rx` on it");
    }
    std::ranges::sort(names);
    return names;
}

std::int64_t stamp_of(const std::string& path) {
    std::error_code missing;
    return std::filesystem::last_write_time(library_path(path), missing).time_since_epoch().count();
}

std::string read_or_empty(const std::string& path) {
    try {
        return kind_of(path) == Kind::missing ? "" : read_file(path);
    } catch (const Error&) {
        return {};
    }
}

void make_folders(const std::string& path) {
    std::error_code error;
    std::filesystem::create_directories(library_path(path), error);
    if (error) throw Error("cannot create " + ticked(path) + ": " + error.message());
}

} // namespace cordon::os
