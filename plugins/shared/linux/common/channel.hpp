#pragma once

#include "linux/common/messages.hpp"
#include "platform/linux/channel.hpp"

namespace cordon::sandbox {

using posix::checked;
using posix::Fd;

/// One end of a socket pair that carries the messages of messages.hpp.
class Channel : public posix::ChannelOf<message::Any> {
public:
    using ChannelOf::ChannelOf;

    /// Sends a question and waits. Unset if it went unanswered.
    template <class Question>
    [[nodiscard]] std::optional<typename Question::Answer> ask(Question question) const {
        auto [ours, theirs] = make_pair();
        question.reply_to = message::lend(theirs);
        send(question);
        theirs = Fd();
        return Channel(std::move(ours)).template receive_only<typename Question::Answer>();
    }

    /// The errno that a question is answered with. Only a lack of descriptors leaves it unanswered.
    template <class Question>
    [[nodiscard]] int error_from(Question question) const {
        return ask(std::move(question)).value_or(message::Done{EMFILE}).error;
    }

    /// The descriptor that a question is answered with, if any.
    template <class Question>
    [[nodiscard]] Fd descriptor_from(Question question) const {
        auto opened = ask(std::move(question));
        return opened ? opened->descriptor.take() : Fd();
    }

    template <class Question>
    static void answer(Question& question, const typename Question::Answer& answer) {
        if (question.reply_to) Channel(question.reply_to.take()).send(answer);
    }
};

} // namespace cordon::sandbox
