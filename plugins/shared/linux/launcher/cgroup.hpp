#pragma once

#include "linux/launcher/cgroup_site.hpp"
#include "platform/posix/fd.hpp"

namespace cordon::sandbox {

/// A control group that limits one resource of one run, and is removed with this object.
class Cgroup {
public:
    explicit Cgroup(const CgroupSite& site);
    Cgroup(const Cgroup&) = delete;
    Cgroup& operator=(const Cgroup&) = delete;
    ~Cgroup();

    void set_limit(Resource resource, std::uint64_t value) const;
    /// A process joins by writing "0" to this.
    [[nodiscard]] posix::Fd entrance() const;
    [[nodiscard]] std::uint64_t times_exceeded(Resource resource) const;

private:
    bool is_unified_;
    std::string shared_; ///< The group above this one, if it is Cordon's too.
    std::string path_;
};

} // namespace cordon::sandbox
