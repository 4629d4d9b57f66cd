#pragma once

#include "linux/common/orders.hpp"
#include "platform/posix/fd.hpp"

#include <memory>

namespace cordon::sandbox {

/// Builds a sandbox's file system in this process's own mount namespace.
class RootBuilder {
public:
    /// Starts on what nearly every plan has, since that can be done while the policy is being read.
    /// `mounts_beneath` is JoinedSession's.
    explicit RootBuilder(posix::Fd mounts_beneath = {});
    RootBuilder(const RootBuilder&) = delete;
    RootBuilder& operator=(const RootBuilder&) = delete;
    ~RootBuilder();

    static std::vector<Mount> usual_mounts();

    struct Built {
        std::vector<std::string> notices; ///< A line for each private folder that got no copy.
        std::vector<posix::Fd> overlays;  ///< For message::MountedCopy.
    };
    /// Makes `mounts` all that this process can see. It follows no link on the way to a source or a
    /// place.
    Built finish(std::vector<Mount> mounts) &&;

private:
    struct Begun;
    posix::Fd mounts_beneath_;
    std::unique_ptr<Begun> begun_;
};

} // namespace cordon::sandbox
