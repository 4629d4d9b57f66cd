#pragma once

#include "cordon/plugin/trees.hpp"
#include "platform/windows/handles.hpp"

namespace cordon::windows {

/// One run's AppContainer profile and ACL grants. Each grant is journalled before it is made, so
/// that what a crash leaves is undone by the next run.
class Container {
public:
    explicit Container(const std::string& state_dir);
    Container(const Container&) = delete;
    Container& operator=(const Container&) = delete;
    ~Container();

    /// Throws if the container cannot be made on this system.
    static void require_support();

    void grant(const std::string& path, plugin::TreeAccess access);
    [[nodiscard]] PSID sid() const { return sid_.get(); }

private:
    std::wstring name_;
    std::filesystem::path journal_path_;
    Handle journal_; ///< Open without sharing, which is how other runs know that this one lives.
    std::shared_ptr<void> sid_;
};

} // namespace cordon::windows
