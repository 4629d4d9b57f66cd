#pragma once

#include "linux/warden/live/beneath.hpp"
#include "linux/warden/process/tracer.hpp"

namespace cordon::sandbox {

/// The calls that aim at another process, which must belong to the run. Their targets are in
/// registers, so they cannot change after the check. Empty if `call` is not one of them.
std::optional<Reply> act_on_process(const Call& call, const Channel& launcher, Tracer& tracer,
                                    const SandboxesBeneath& beneath);

} // namespace cordon::sandbox
