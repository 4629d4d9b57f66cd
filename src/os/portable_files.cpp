// The parts of files.hpp that the standard library covers on every system.
#include "cordon/error.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

#include <filesystem>

namespace cordon::os {
namespace {

std::filesystem::path library_path(const std::string& path) {
    const std::string native = to_native(path);
    return std::u8string(native.begin(), native.end());
}

} // namespace

std::vector<std::string> names_in(const std::string& folder) {
    std::error_code error;
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(library_path(folder), error)) {
        const std::u8string name = entry.path().filename().u8string();
        names.emplace_back(name.begin(), name.end());
    }
    if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory) {
        throw Error("cannot list " + ticked(folder) + ": " + error.message());
    }
    std::ranges::sort(names);
    return names;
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
