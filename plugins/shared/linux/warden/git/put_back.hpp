#pragma once

#include "linux/warden/files/file_context.hpp"

namespace cordon::sandbox {

/// Makes each of `files` as it was. Every change is judged and recorded as if the command had asked
/// for it, since the places may mean something else by now. Returns whether all went back.
bool put_back(FileContext& context, const EarlierFiles& files);

} // namespace cordon::sandbox
