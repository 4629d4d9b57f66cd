#pragma once

#include "cordon/plugin/backend.hpp"
#include "platform/windows/handles.hpp"

namespace cordon::windows {

/// A process tree in a job object, which ends with this object or with Cordon.
class JobProcess : public plugin::Process {
public:
    struct Options {
        std::vector<std::string> argv; ///< The first is the program's full, native path.
        std::optional<std::vector<std::string>> environment = std::nullopt;
        std::string working_dir = {};
        SECURITY_CAPABILITIES* container = nullptr;
        std::uint64_t memory_limit = 0;
        std::uint64_t process_limit = 0;
    };

    /// The process runs no instruction unless every step of confining it has succeeded.
    explicit JobProcess(const Options& options);

    void signal(int number) override;
    cordon_outcome wait() override;

private:
    Handle job_;
    Handle process_;
};

} // namespace cordon::windows
