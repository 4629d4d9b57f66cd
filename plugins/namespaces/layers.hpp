#pragma once

#include "linux/common/orders.hpp"
#include "platform/posix/fd.hpp"

#include <map>

/// A workspace's copy of a private folder is a pile of overlay layers on the host's folder. Two
/// mounts cannot write to one layer, and a layer must not change beneath a mount. So each sandbox
/// writes to a new layer, on top of the finished ones, and layers that nobody is using are merged
/// into one.
///
/// The store has a folder for each layer, named by a number that rises. In it are the `files`, the
/// kernel's `work` folder, and `writing`, which is locked until the layer is finished.
namespace cordon::sandbox {

/// One sandbox's hold on the layers of one copy.
class Layers {
public:
    /// `host_folder` need not exist.
    Layers(std::string store, const std::string& host_folder);

    /// For Mount::layers.
    [[nodiscard]] Paths names() const;
    /// Whether no layer has been finished that this one does not show.
    [[nodiscard]] bool are_current() const;

private:
    [[nodiscard]] std::string path_of(unsigned layer, std::string_view part = {}) const;
    [[nodiscard]] std::vector<unsigned> list() const;
    [[nodiscard]] bool is_finished(unsigned layer) const;
    [[nodiscard]] bool is_empty(unsigned layer) const;
    void merge_unused() const;

    std::string store_;
    std::map<unsigned, posix::Fd> shown_; ///< Each with a shared lock. The last is this one's own.
    posix::Fd writing_;
};

} // namespace cordon::sandbox
