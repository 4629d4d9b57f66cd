#include "run/audit_log.hpp"

#include "support/digest.hpp"
#include "support/json.hpp"

#include <ctime>
#include <mutex>

namespace cordon {
namespace {

constexpr int log_format = 1;

/// The same for the same policy texts, on any machine.
std::string policy_digest(const Sources& sources) {
    std::string texts;
    for (const PolicyFile& file : sources.files) (texts += file.source->text()) += '\0';
    return digest_of(texts);
}

std::string time_now() {
    static std::mutex mutex; // std::gmtime has one buffer for all threads.
    const std::scoped_lock lock(mutex);
    const std::time_t now = std::time(nullptr);
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", std::gmtime(&now));
    return text.data();
}

} // namespace

AuditLog::AuditLog(const Project& project) : project_(project) {
    const std::string& path = project.settings.audit_log;
    if (path.empty()) return;
    os::make_folders(std::string(parent_of(path)));
    file_.emplace(path, os::LineFile::Mode::append);
    run_id_ = os::random_text(12);
}

bool AuditLog::write(const char* event, const std::string& details) {
    if (!file_) return true;
    Json record{{"format", log_format}, {"time", time_now()}, {"run", run_id_}, {"event", event}};
    record.update(parse_json(details));
    for (Json& field : record) {
        if (field.is_string()) field = redact(field);
    }
    return file_->write(json_text(record));
}

void AuditLog::starting(const EffectivePolicy& policy, const std::string& backend,
                        const std::vector<std::string>& argv) {
    if (!file_) return;
    // A withheld variable's value may have been pasted into the command line.
    std::vector<std::string> command;
    for (std::string word : argv) {
        for (const auto& [name, value] : project_.host.environment) {
            if (value.size() >= 8 && policy.evaluator().decide({Action::env, name}).is_closed())
                word = replace_all(word, value, "[secret]");
        }
        command.push_back(redact(word));
    }
    const Json details{{"command", command},
                       {"workspace", os::to_native(project_.places.workspace)},
                       {"session", project_.options.session},
                       {"policy", policy_digest(policy.sources())},
                       {"backend", backend}};
    if (!write("run", json_text(details)))
        throw Error("cannot write to the audit log " + ticked(project_.settings.audit_log));
}

void AuditLog::approval(const Access& access, const std::string& answer) {
    write("approval", json_text({{"action", word_for(access.action)},
                                 {"target", access.target()},
                                 {"answer", answer}}));
}

void AuditLog::bypass(bool is_confirmed) {
    write("bypass", json_text({{"confirmed", is_confirmed}}));
}

void AuditLog::outcome(int status, const std::string& note) {
    if (file_) write("outcome", json_text({{"status", status}, {"note", note}}));
}

} // namespace cordon
