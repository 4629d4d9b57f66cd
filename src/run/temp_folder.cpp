#include "run/temp_folder.hpp"

namespace cordon {
namespace {

/// What a killed run left, sessions that have been idle for a day, and the hook's old records.
void remove_abandoned(const std::string& runtime_dir) {
    for (const std::string& name : os::names_in(runtime_dir)) {
        const std::string path = join_path(runtime_dir, name);
        const bool is_old =
            (name.starts_with("run-") && os::age_of(path) > std::chrono::seconds(10)) ||
            (name.starts_with("session-") && os::age_of(path) > std::chrono::hours(24)) ||
            (name.starts_with("project-") && os::age_of(path) > std::chrono::days(90));
        if (is_old && !os::Claim::is_claimed(path)) os::remove_tree(path);
    }
}

} // namespace

TempFolder::TempFolder(const Project& project) : places_(project.places) {
    remove_abandoned(project.host.runtime_dir);
    if (places_.session_dir) {
        os::make_private_folder(*places_.session_dir);
        // Making a name renews the folder's age.
        const AbsolutePath mark = *places_.session_dir / "used";
        os::remove_tree(mark);
        os::create_file(mark, "");
    }
    os::make_private_folder(places_.temp_dir);
    claim_.emplace(places_.session_dir.value_or(places_.temp_dir));
}

TempFolder::~TempFolder() {
    if (!places_.session_dir) os::remove_tree(places_.temp_dir);
}

} // namespace cordon
