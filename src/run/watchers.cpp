#include "run/watchers.hpp"

#include <fmt/format.h>

#include <set>
#include <thread>

namespace cordon {
namespace {

constexpr std::string_view answering = "answering-";

/// Such names sort by time.
std::string new_message_name(std::string_view kind) {
    return fmt::format("{:020}-{}.{}", std::chrono::steady_clock::now().time_since_epoch().count(),
                       os::random_text(8), kind);
}

/// A watcher may end at any moment.
void try_to_post(const AbsolutePath& file, const Json& message) try {
    os::replace_file(file, json_text(message));
} catch (const Error&) { // NOLINT(*-empty-catch)
}

std::string prepared_folder(const Host& host, const AbsolutePath& root, bool can_answer) {
    os::make_private_folder(host.runtime_dir);
    for (const std::string& name : os::names_in(root)) {
        if (!os::Claim::is_claimed(root / name) &&
            os::age_of(root / name) > std::chrono::seconds(10))
            os::remove_tree(root / name);
    }
    return root / (std::string(can_answer ? answering : "") + os::random_text(8));
}

} // namespace

AbsolutePaths Watchers::folders(bool must_answer) const {
    AbsolutePaths found;
    for (const std::string& name : os::names_in(root_)) {
        if ((!must_answer || name.starts_with(answering)) && os::Claim::is_claimed(root_ / name))
            found.push_back(root_ / name);
    }
    return found;
}

void Watchers::tell(const Json& refusal) const noexcept try {
    for (const AbsolutePath& folder : folders(false))
        try_to_post(folder / new_message_name("refusal"), refusal);
} catch (const std::exception&) { // NOLINT(*-empty-catch): the command's own summary still has it.
}

std::string Watchers::ask(const Json& question, const std::function<bool()>& is_moot) const {
    const std::string name = new_message_name("question");
    std::set<AbsolutePath> asked;
    std::string answer;
    for (AbsolutePaths live;
         answer.empty() && !(live = folders(true)).empty() && !(is_moot && is_moot());) {
        for (const AbsolutePath& folder : live) {
            if (asked.insert(folder).second) try_to_post(folder / name, question);
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        for (const AbsolutePath& folder : asked) {
            if (answer.empty()) answer = os::read_or_empty(folder / (name + ".answer"));
        }
    }
    for (const AbsolutePath& folder : asked) {
        os::remove_tree(folder / name);
        os::remove_tree(folder / (name + ".answer"));
    }
    return answer;
}

Watcher::Watcher(const Host& host, bool can_answer)
    : folder_(prepared_folder(host, Watchers(host).root_, can_answer)), claim_(folder_.path) {}

std::vector<Watcher::Message> Watcher::take_refusals() const {
    std::vector<Message> refusals;
    for (const std::string& name : os::names_in(folder_.path)) {
        if (!name.ends_with(".refusal")) continue;
        refusals.push_back({name, parse_json(os::read_file(join_path(folder_.path, name)))});
        os::remove_tree(join_path(folder_.path, name));
    }
    return refusals;
}

std::optional<Watcher::Message> Watcher::next_question() const {
    for (const std::string& name : os::names_in(folder_.path)) {
        if (!name.ends_with(".question")) continue;
        Message question{name, try_parse_json(os::read_or_empty(join_path(folder_.path, name)))};
        if (question.body.is_object() && is_open(question)) return question;
    }
    return std::nullopt;
}

bool Watcher::is_open(const Message& question) const {
    const std::string path = join_path(folder_.path, question.name);
    return os::kind_of(path) == os::Kind::file &&
           os::kind_of(path + ".answer") == os::Kind::missing;
}

void Watcher::answer(const Message& question, const std::string& word) const {
    os::replace_file(join_path(folder_.path, question.name + ".answer"), word);
}

} // namespace cordon
