#pragma once

namespace cordon::sandbox {

/// What a backend holds on the host for one sandbox, from its launch until its processes have
/// ended.
class Holdings {
public:
    virtual ~Holdings() = default;
    /// Whether a new sandbox would be given no more than this one has.
    [[nodiscard]] virtual bool are_current() const { return true; }
};

} // namespace cordon::sandbox
