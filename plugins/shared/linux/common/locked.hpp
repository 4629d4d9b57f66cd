#pragma once

#include <mutex>

namespace cordon::sandbox {

/// A value that several threads use. It is locked for as long as what lock() returns exists.
template <class Value>
class Locked {
public:
    struct Access {
        std::unique_lock<std::mutex> lock;
        Value& value;

        Value* operator->() const { return &value; }
        Value& operator*() const { return value; }
    };

    [[nodiscard]] Access lock() { return {std::unique_lock(mutex_), value_}; }

private:
    std::mutex mutex_;
    Value value_{};
};

} // namespace cordon::sandbox
