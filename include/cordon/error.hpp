#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace cordon {

/// A fault that a person can act on: one lower-case line, and optionally what to do about it.
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& message, std::string help = {})
        : std::runtime_error(message), help_(std::move(help)) {}

    [[nodiscard]] const std::string& help() const noexcept { return help_; }

private:
    std::string help_;
};

} // namespace cordon
