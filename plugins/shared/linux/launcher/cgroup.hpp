#pragma once

#include "cordon/vocabulary.hpp"
#include "platform/posix/fd.hpp"

namespace cordon::sandbox {

/// A control group that limits one resource of one run, and is removed with this object.
class Cgroup {
public:
    struct Site {
        std::string parent;
        bool is_unified = false; ///< cgroup v2.
    };

    /// Where this user may make a group for `resource`, without leaving a limit that already holds.
    static std::optional<Site> find_site(Resource resource);

    explicit Cgroup(Site site);
    Cgroup(const Cgroup&) = delete;
    Cgroup& operator=(const Cgroup&) = delete;
    ~Cgroup();

    void set_limit(Resource resource, std::uint64_t value) const;
    /// A process joins by writing "0" to this.
    [[nodiscard]] posix::Fd entrance() const;
    [[nodiscard]] bool was_exceeded(Resource resource) const;

private:
    bool write(const std::string& file, const std::string& text) const; // NOLINT(*-nodiscard)

    bool is_unified_;
    std::string path_;
};

} // namespace cordon::sandbox
