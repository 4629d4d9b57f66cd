#pragma once

#include "linux/common/channel.hpp"
#include "linux/common/locked.hpp"
#include "linux/warden/file_id.hpp"

#include <map>

namespace cordon::sandbox {

/// The streams that came from outside the sandbox. Any thread may use this.
class Streams {
public:
    void add(message::CommandNumber command, int stream);
    /// Once every process of `command` has gone.
    void forget(message::CommandNumber command);

    [[nodiscard]] bool include(FileId file) const;
    /// Whether opening `file` with `wanted` flags gives no more than one of the streams has.
    [[nodiscard]] bool permit(FileId file, int wanted) const;
    /// A copy of such a stream, if it is a file that came after the warden was confined.
    [[nodiscard]] Fd copy(FileId file, int wanted) const;

private:
    struct Stream {
        message::CommandNumber command;
        int flags;
        Fd kept; ///< Never a pipe, whose reader must see it close.

        [[nodiscard]] bool permits(int wanted) const;
    };

    mutable Locked<std::multimap<FileId, Stream>> streams_;
};

} // namespace cordon::sandbox
