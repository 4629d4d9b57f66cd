#pragma once

#include "cordon/plugin/trees.hpp"

namespace cordon::mxc {

/// A one-shot request in MXC's 1.0.0 format.
class Configuration {
public:
    /// `containment` is "bubblewrap", "seatbelt" or "processcontainer". Gives the verdicts.
    Configuration(const plugin::Request& request, const plugin::Verdicts& verdicts,
                  std::string containment);

    /// The command creates `start_mark` just before it runs, unless that is empty.
    [[nodiscard]] std::string json(const std::string& start_mark) const;

private:
    [[nodiscard]] bool is_for_windows() const { return containment_ == "processcontainer"; }
    [[nodiscard]] std::string native(const std::string& path) const;
    [[nodiscard]] std::string command_line(const std::string& start_mark) const;

    const cordon_request& request_;
    std::string containment_;
    plugin::Trees trees_;
};

} // namespace cordon::mxc
