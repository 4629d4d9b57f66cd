#pragma once

#include "cordon/error.hpp"
#include "cordon/text.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace cordon::os {

class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() {
        if (number_ >= 0) ::close(number_);
    }

    operator int() const { return number_; } // NOLINT(*-explicit-*): system calls take it as it is.

private:
    int number_;
};

/// "cannot `doing` `path`: why", from errno.
inline Error failure(std::string_view doing, std::string_view path) {
    const std::string why = std::generic_category().message(errno);
    return Error("cannot " + std::string(doing) + " " + ticked(path) + ": " + why);
}

} // namespace cordon::os
