#pragma once

#include "cordon/text.hpp"

/// Absolute paths as text, with `/` between names. Nothing here looks at a disk.
namespace cordon {

/// Whether `path` is `folder` or lies beneath it.
inline bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) &&
           (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

template <class Folder = std::string>
bool is_within_any(std::string_view path, const std::vector<Folder>& folders) {
    return std::ranges::any_of(folders,
                               [&](const Folder& folder) { return is_within(path, folder); });
}

inline std::string join_path(std::string_view folder, std::string_view name) {
    std::string path;
    path.reserve(folder.size() + 1 + name.size());
    path = folder;
    if (!name.empty() && !path.ends_with('/')) path += '/';
    return path += name;
}

inline std::string_view parent_of(std::string_view path) {
    return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

inline std::string_view last_name_of(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

/// What follows `folder` in a `path` that is within it.
inline std::string_view relative_to(std::string_view path, std::string_view folder) {
    return path.substr(std::min(path.size(), folder.size() + (folder == "/" ? 0 : 1)));
}

/// `path`, made absolute from `base`, without `.`, `..` or empty names.
inline std::string normal_path(std::string_view path, std::string_view base = "/") {
    if (path.starts_with('/')) base = "/";
    std::string normal;
    normal.reserve(base.size() + 1 + path.size());
    normal = base;
    while (!path.empty()) {
        const std::string_view name = path.substr(0, path.find('/'));
        path.remove_prefix(std::min(name.size() + 1, path.size()));
        if (name == "..") {
            normal.resize(parent_of(normal).size());
        } else if (!name.empty() && name != ".") {
            if (!normal.ends_with('/')) normal += '/';
            normal += name;
        }
    }
    return normal;
}

/// A path that is known to be absolute and normal. The only way to make one is from text, through
/// normal_path, so code that holds one need not wonder about slashes or dots.
class AbsolutePath {
public:
    /// The root.
    AbsolutePath() = default;
    /// Takes `..` as text. Where a link may come before one, resolve the path instead.
    explicit AbsolutePath(std::string_view path) : text_(normal_path(path)) {}

    /// `names` lies beneath this path, whatever slashes it starts with.
    [[nodiscard]] AbsolutePath operator/(std::string_view names) const {
        names.remove_prefix(std::min(names.find_first_not_of('/'), names.size()));
        return {Normal{}, normal_path(names, text_)};
    }

    [[nodiscard]] AbsolutePath parent() const { return {Normal{}, std::string(parent_of(text_))}; }
    [[nodiscard]] std::string_view name() const { return last_name_of(text_); }
    [[nodiscard]] bool is_root() const { return text_.size() == 1; }
    /// Where this path is once the folder `from`, which holds it, has become `to`.
    [[nodiscard]] AbsolutePath moved(const AbsolutePath& from, const AbsolutePath& to) const {
        return {Normal{}, join_path(to.text_, relative_to(text_, from.text_))};
    }

    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] const char* c_str() const { return text_.c_str(); }
    // Losing the guarantee is harmless, so it needs no ceremony.
    operator const std::string&() const { return text_; }
    operator std::string_view() const { return text_; }

    friend bool operator==(const AbsolutePath& path, std::string_view text) {
        return path.text_ == text;
    }
    friend auto operator<=>(const AbsolutePath& path, std::string_view text) {
        return std::string_view(path.text_) <=> text;
    }
    bool operator==(const AbsolutePath&) const = default;
    auto operator<=>(const AbsolutePath&) const = default;

private:
    struct Normal {};
    AbsolutePath(Normal /*already*/, std::string text) : text_(std::move(text)) {}

    std::string text_ = "/";
};

using AbsolutePaths = std::vector<AbsolutePath>;

} // namespace cordon
