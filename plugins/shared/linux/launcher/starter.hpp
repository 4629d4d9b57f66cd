#pragma once

#include "linux/common/channel.hpp"
#include "linux/common/orders.hpp"
#include "platform/posix/child_process.hpp"

#include <memory>

namespace cordon::sandbox {

/// The process that becomes, or starts, the warden. It needs no policy until it is sent its late
/// arguments, so it can load while the host is still reading one.
class Starter {
public:
    struct Recipe {
        std::vector<std::string> argv;
        Paths files = {};           ///< Opened for it, from first_file_descriptor on.
        bool forks_at_once = false; ///< Otherwise it forks when it has its late arguments.

        bool operator==(const Recipe&) const = default;
    };

    /// `more` are passed after the recipe's files.
    explicit Starter(Recipe recipe, std::vector<Fd> more = {});
    Starter(const Starter&) = delete;
    Starter& operator=(const Starter&) = delete;
    ~Starter();

    /// Starts one for take() to find.
    static void warm_up(Recipe recipe);
    static std::unique_ptr<Starter> take(Recipe recipe);

    /// The warden is installed beside the plugin.
    static std::string warden_path();

    void send_late_arguments(const std::vector<std::string>& arguments);
    void await_keeper() const;
    /// What it has printed.
    [[nodiscard]] std::string output() const;
    /// Has it leave, with every process of the run, and waits until it has.
    void finish();
    [[nodiscard]] const Channel& channel() const { return channel_; }

private:
    Starter(Recipe recipe, std::vector<Fd> more, std::pair<Fd, Fd> ends);

    Recipe recipe_;
    Channel channel_;
    Fd output_;
    Fd late_arguments_;
    std::optional<posix::ChildProcess> process_;
};

} // namespace cordon::sandbox
