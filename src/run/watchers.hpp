#pragma once

#include "host/host.hpp"
#include "os/files.hpp"
#include "support/json.hpp"

#include <functional>

/// How runs speak to `cordon watch`. Each watcher has a folder, in a place that no command can
/// reach, and each message is a file in it.
namespace cordon {

/// The side of a run. Any thread may use this.
class Watchers {
public:
    explicit Watchers(const Host& host) : root_(host.runtime_dir / "watchers") {}

    void tell(const Json& refusal) const noexcept;
    [[nodiscard]] bool can_answer() const { return !folders(true).empty(); }
    /// The first answer that any of them gives. Empty if all have gone, or once it `is_moot`.
    [[nodiscard]] std::string ask(const Json& question, const std::function<bool()>& is_moot) const;

private:
    friend class Watcher;

    [[nodiscard]] AbsolutePaths folders(bool must_answer) const;

    AbsolutePath root_;
};

/// The side of `cordon watch`.
class Watcher {
public:
    struct Message { // NOLINT(*-exception-escape): Json's moves do not throw.
        std::string name;
        Json body;
    };

    Watcher(const Host& host, bool can_answer);

    /// Oldest first. A refusal is given once, and a question until it is answered or withdrawn.
    [[nodiscard]] std::vector<Message> take_refusals() const;
    [[nodiscard]] std::optional<Message> next_question() const;
    [[nodiscard]] bool is_open(const Message& question) const;
    void answer(const Message& question, const std::string& word) const;

private:
    os::ScratchFolder folder_;
    os::Claim claim_;
};

} // namespace cordon
