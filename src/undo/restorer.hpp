#pragma once

#include "platform/linux/undo/recorder.hpp"
#include "undo/plan.hpp"

namespace cordon::undo {

/// Carries out `plan`. Every change goes through `recorder`, so that it can be taken back in its
/// turn. Throws at the first that fails.
void restore(const Plan& plan, Recorder& recorder);

} // namespace cordon::undo
