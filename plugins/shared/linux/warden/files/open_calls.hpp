#pragma once

#include "linux/warden/files/file_context.hpp"

namespace cordon::sandbox {

/// Opens files for the command.
class OpenCalls {
public:
    explicit OpenCalls(FileContext& context) : context_(context) {}

    Reply open(const Call& call, PathArgument path, int flags, mode_t mode);

private:
    /// Unset if it must be tried again.
    std::optional<Reply> try_to_open(const Call& call, int base, const std::string& text, int flags,
                                     mode_t mode);
    /// Empty unless `text` names a folder above the workspace: see ancestors.hpp.
    Fd stand_in_for(const Call& call, int base, const std::string& text, int flags);
    [[nodiscard]] bool kernel_may_open(const std::string& device, int flags) const;
    [[nodiscard]] bool is_removed_for_git(const Place& place) const;
    std::optional<Drafts::Terms> terms_for_new(const Call& call, const Place& place);
    std::optional<Drafts::Terms> terms_for_existing(const Call& call, const Place& place, int flags,
                                                    mode_t mode);
    std::optional<Reply> begin_draft(const Call& call, const Place& place, int flags, mode_t mode);
    void prepare_writing(Place& place, int flags);
    Reply create(const Call& call, const Place& place, int flags, mode_t mode);
    Reply reopen_stream(const Call& call, const Place& place, int flags);
    Reply reopen(const Call& call, Place& place, int flags);
    Reply open_device(const Call& call, const Place& place, int flags);
    Reply open_new_terminal(const Place& place, int flags);
    Reply open_existing(const Call& call, const Place& place, int flags);

    FileContext& context_;
};

} // namespace cordon::sandbox
