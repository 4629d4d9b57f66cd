#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "os/terminal.hpp"
#include "run/consent.hpp"

#include <thread>

namespace cordon {
namespace {

std::string text_of_refusal(const Json& refusal) {
    constexpr std::size_t longest_command = 120;
    const auto field = [&](const char* key) { return printable(refusal.value(key, "")); };
    const std::string command = refusal.value("command", "");
    return fmt::format(
        "refused {} {}\n  in {}, by {}{}\n  {}\n  fix: {}\n", field("action"), field("target"),
        field("workspace"), ticked(command.substr(0, longest_command)),
        command.size() > longest_command ? "..." : "", field("reason"), field("fix"));
}

void put_to_person(const Watcher& watcher, const Watcher::Message& asked) {
    const Json& body = asked.body;
    // The run has made its own text printable.
    const Consent::Question question{body["kind"], body["target"],
                                     fmt::format("in {}, {}",
                                                 printable(body["workspace"].get<std::string>()),
                                                 body["text"].get<std::string>()),
                                     body["choices"]};
    const std::string answer =
        Consent::ask_at_terminal(question, [&] { return !watcher.is_open(asked); });
    watcher.is_open(asked) ? watcher.answer(asked, answer)
                           : print("\nThat needs no answer any more.\n");
}

} // namespace

int commands::watch(const Invocation& invocation) {
    const Host host = Host::current();
    if (host.is_inside_cordon)
        throw Error("a confined command cannot watch, or answer", "run this in another terminal");
    const bool can_answer = !invocation.wants_json() && os::has_person_at_terminal();
    const Watcher watcher(host, can_answer);
    print_error(can_answer ? "Watching your runs, for refusals and questions. Ctrl-C ends this.\n"
                           : "Watching your runs, for refusals.\n");
    while (std::fflush(stdout) == 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        for (const Watcher::Message& refusal : watcher.take_refusals())
            print(invocation.wants_json() ? json_text(refusal.body) + "\n"
                                          : text_of_refusal(refusal.body));
        std::fflush(stdout);
        if (const auto question = watcher.next_question()) put_to_person(watcher, *question);
    }
    return 0;
}

} // namespace cordon
