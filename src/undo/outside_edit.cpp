// No broker sees what an agent's own file tool does under the hook. So each file is copied before
// the tool runs, and afterwards the journal is written as if the copy had been replaced by the
// file. A tool that the user turns down changes nothing, and makes no step.
#include "platform/linux/undo/recorder.hpp"
#include "support/json.hpp"
#include "undo/record.hpp"

#include <filesystem>

namespace cordon::undo {
namespace {

constexpr const char* list_name = "list";

/// The change has been made already.
long nothing() { return 0; }

/// With its mode and time, so that it looks like the original.
void copy_exactly(const AbsolutePath& file, const AbsolutePath& copy) {
    std::filesystem::copy_file(file.text(), copy.text());
    std::filesystem::last_write_time(copy.text(), std::filesystem::last_write_time(file.text()));
}

/// A name, with the folder that a Spot needs held open.
class Named {
public:
    explicit Named(const AbsolutePath& path)
        : folder_(::open(path.parent().c_str(), O_PATH | O_CLOEXEC)), name_(path.name()),
          path_(path) {}

    [[nodiscard]] Spot spot() const { return spot_for(path_); }
    [[nodiscard]] Spot spot_for(const AbsolutePath& path) const {
        return {folder_.get(), name_, path.text(), FileState::at(folder_.get(), name_)};
    }

private:
    Fd folder_;
    std::string name_;
    AbsolutePath path_;
};

} // namespace

void keep_before_edit(const Project& project, const AbsolutePath& folder,
                      const AbsolutePaths& files) {
    if (!project.settings.undo.is_enabled) return;
    std::set<AbsolutePath> paths; // Sorted, so that a folder comes before what is in it.
    for (const AbsolutePath& file : files) {
        if (is_within(file, project.places.temp_dir) || is_within(file, project.places.cache_dir))
            continue;
        if (os::kind_of(file) == os::Kind::file) paths.insert(file);
        for (AbsolutePath at = file; os::kind_of(at) == os::Kind::missing; at = at.parent())
            paths.insert(at);
    }
    os::remove_tree(folder);
    os::make_private_folder(folder);
    Json list = Json::array();
    for (const AbsolutePath& path : paths) {
        if (os::kind_of(path) == os::Kind::file)
            copy_exactly(path, folder / std::to_string(list.size()));
        list.push_back(path.text());
    }
    os::put_beneath(folder, list_name, to_cbor(list));
}

std::string record_edit(const Project& project, const AbsolutePath& folder,
                        const std::string& name) {
    const auto list = os::read_if_present(folder / list_name);
    if (!list) return {};
    const os::ScratchFolder removed_afterwards(folder);
    CommandSteps steps(project);
    std::optional<Recorder> recorder;
    for (std::size_t number = 0; const Json& listed : from_cbor(*list)) {
        const AbsolutePath path(listed.get<std::string>());
        const Named copy(folder / std::to_string(number++));
        const Named file(path);
        const Spot before = copy.spot_for(path);
        if (before.state.looks_like(file.spot().state)) continue;
        if (!recorder) {
            steps.prepare();
            recorder.emplace(Fd(steps.begin(name, true)), project.settings.undo.most_bytes());
        }
        if (before.state) {
            // Otherwise the copy's folder would be taken for the file's.
            recorder->before_changing_metadata(Named(path.parent()).spot());
            recorder->remove(before, nothing);
        }
        if (file.spot().state) recorder->create(file.spot(), nothing);
    }
    if (recorder) recorder->seal();
    return steps.conclude();
}

} // namespace cordon::undo
