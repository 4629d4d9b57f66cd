#pragma once

#include "cordon/path.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

#include <map>

namespace cordon {

/// Files that Cordon makes for the command, in a folder of their own in $TMP.
class GivenFiles {
public:
    explicit GivenFiles(const std::string& temp_dir)
        : folder_(start_of_folder(temp_dir) + os::random_text(8)) {}
    GivenFiles(const GivenFiles&) = delete;
    GivenFiles& operator=(const GivenFiles&) = delete;
    ~GivenFiles() {
        if (!empty()) os::remove_tree(folder_);
    }

    static std::string start_of_folder(const std::string& temp_dir) {
        return join_path(temp_dir, ".cordon-");
    }

    /// Returns the path at which the command will find `content`.
    std::string add(const std::string& name, std::string content) {
        const std::string path = join_path(folder_, name);
        files_[path] = std::move(content);
        return os::to_native(path);
    }

    [[nodiscard]] std::string folder() const { return os::to_native(folder_); }
    [[nodiscard]] bool empty() const { return files_.empty(); }

    /// $TMP must exist by now.
    void write() const {
        // In a session, what runs already could put a link in the folder's place.
        const std::string temp_dir(parent_of(folder_));
        for (const auto& [path, content] : files_)
            os::put_beneath(temp_dir, relative_to(path, temp_dir), content);
    }

private:
    std::string folder_;
    std::map<std::string, std::string> files_;
};

} // namespace cordon
