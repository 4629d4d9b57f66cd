#pragma once

#include "linux/common/orders.hpp"

#include <memory>

namespace cordon::sandbox {

/// Builds a sandbox's file system in this process's own mount namespace.
class RootBuilder {
public:
    /// Starts on what nearly every plan has, since that can be done while the policy is being read.
    RootBuilder();
    RootBuilder(const RootBuilder&) = delete;
    RootBuilder& operator=(const RootBuilder&) = delete;
    ~RootBuilder();

    static std::vector<Mount> usual_mounts();

    /// Makes `mounts` all that this process can see. It follows no link on the way to a source or a
    /// place. Returns a line for each private folder that got no copy.
    std::vector<std::string> finish(std::vector<Mount> mounts) &&;

private:
    struct Begun;
    std::unique_ptr<Begun> begun_;
};

} // namespace cordon::sandbox
