#include "undo/record.hpp"

#include "platform/linux/undo/content.hpp"
#include "platform/linux/undo/recorder.hpp"
#include "support/json.hpp"
#include "workspace/storage.hpp"

#include <sys/file.h>
#include <sys/statvfs.h>

namespace cordon::undo {
namespace {

using namespace std::chrono_literals;

constexpr auto kind_words = std::to_array<std::string_view>({"command", "undo", "rollback"});

/// Write-only, since a command that could read it could hold it.
Fd locked(const std::string& path, int how) {
    Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0200));
    return ::flock(file.get(), how) == 0 ? std::move(file) : Fd();
}

/// The file `tally`, locked: the last id, and about how many bytes the steps take.
class Tally {
public:
    explicit Tally(const AbsolutePath& record)
        : lock_(locked(record / "tally.lock", LOCK_EX)), path_(record / "tally") {
        if (!lock_) throw posix::failure("lock", path_);
        const std::string text = posix::read_file(path_);
        const auto fields = split(text, " ");
        if (fields.size() != 2) return;
        last_id = parse_number<StepId>(fields[0]).value_or(0);
        bytes = parse_number<std::uint64_t>(fields[1]).value_or(0);
    }

    /// In place and at one length, since replacing a file makes ext4 write it out.
    void save() const {
        const Fd file(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
        posix::write_all(file.get(), fmt::format("{:020} {:020}", last_id, bytes));
    }

    StepId last_id = 0;
    std::uint64_t bytes = 0;

private:
    Fd lock_;
    std::string path_;
};

std::vector<StepId> ids_in(const AbsolutePath& record) {
    std::vector<StepId> ids;
    for (const std::string& name : os::names_in(record)) {
        if (const auto id = parse_number<StepId>(name)) ids.push_back(*id);
    }
    std::ranges::sort(ids);
    return ids;
}

/// All at once, so that a kill leaves no step that seems whole and is not.
void drop(const AbsolutePath& step) {
    const AbsolutePath away = step.parent() / "dropped";
    os::remove_tree(away);
    if (::rename(step.c_str(), away.c_str()) == 0) os::remove_tree(away);
}

void drop_unused_bases(const AbsolutePath& record) {
    for (const std::string& name : os::names_in(record / bases_name)) {
        const AbsolutePath base = record / bases_name / name;
        if (FileState::at(AT_FDCWD, base).links == 1) ::unlink(base.c_str());
    }
}

void make_reserve(const AbsolutePath& path) {
    constexpr off_t bytes = 2 << 20;
    if (const Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)})
        ::fallocate(file.get(), 0, 0, bytes);
}

/// What dropping the step would free. A base is shared, so each of its users counts for a part.
std::uint64_t bytes_of(const AbsolutePath& step) {
    std::uint64_t bytes = 0;
    for (const std::string& name : os::names_in(step)) {
        const FileState file = FileState::at(AT_FDCWD, step / name);
        const bool may_be_base = file.size > large_file_bytes && file.links > 2;
        bytes += may_be_base ? file.size / (file.links - 1) : file.size;
    }
    return bytes;
}

} // namespace

bool Step::is_running() const {
    const Fd file(::open(journal().c_str(), O_RDONLY | O_CLOEXEC));
    return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

std::vector<StepId> Record::ids() const { return ids_in(folder_); }

std::vector<StepId> Record::ids_newest_first() const {
    std::vector<StepId> all = ids();
    std::ranges::reverse(all);
    return all;
}

Step Record::step(StepId id) const {
    Step step{id, folder_ / std::to_string(id)};
    if (os::kind_of(step.folder) != os::Kind::folder)
        throw Error(fmt::format("this workspace has no step {}", id),
                    "`cordon changes` lists them");
    try {
        const Json about = from_cbor(os::read_or_empty(step.folder / "about"));
        if (about.at("format") != format)
            throw Error(fmt::format("step {} was recorded by a newer Cordon", id),
                        "upgrade Cordon");
        step.time = about.at("time");
        step.command = about.at("command");
        step.kind = static_cast<Step::Kind>(
            std::ranges::find(kind_words, about.at("kind").get<std::string>()) -
            kind_words.begin());
    } catch (const Json::exception&) {
        step.command =
            "(not known)"; // A power cut can leave the file empty, and the journal whole.
    }
    return step;
}

Step Record::add(const std::string& command, Step::Kind kind) const {
    if (struct statvfs disk{};
        ::statvfs(folder_.parent().c_str(), &disk) == 0 && disk.f_bavail < 16)
        ::unlink((folder_.parent() / reserve_name).c_str());
    if (os::kind_of(folder_ / bases_name) == os::Kind::missing) {
        const StorageInUse named(folder_, project_.places.workspace);
        os::make_folders(folder_ / bases_name);
    }
    Tally tally(folder_);
    if (tally.last_id == 0 && !ids().empty()) tally.last_id = ids().back();
    Step step{0, {}, std::time(nullptr), command, kind};
    for (bool is_made = false; !is_made;) {
        step.id = ++tally.last_id;
        step.folder = folder_ / std::to_string(step.id);
        is_made = ::mkdir(step.folder.c_str(), 0700) == 0;
        if (!is_made && errno != EEXIST) throw posix::failure("create", step.folder);
    }
    tally.save();
    os::create_file(step.folder / "about",
                    to_cbor({{"format", format},
                             {"time", step.time},
                             {"command", command},
                             {"kind", kind_words.at(static_cast<std::size_t>(kind))}}));
    os::create_file(step.journal(), "");
    return step;
}

void Record::mark_as_loss(const Step& step) { os::create_file(step.folder / "loss", ""); }

std::string Record::count(std::uint64_t bytes) const {
    constexpr std::uint64_t bytes_of_any_step = 3 * std::uint64_t{4096};
    const AbsolutePath stamp = folder_.parent() / "expired";
    if (os::age_of(stamp) > 1h) {
        os::replace_file(stamp, "");
        drop_expired();
    }
    Tally tally(folder_);
    tally.bytes += bytes + bytes_of_any_step;
    const bool is_disk_full = spare_bytes_on(Fd(::open(folder_.c_str(), O_PATH | O_CLOEXEC))) == 0;
    if (!is_disk_full) make_reserve(folder_.parent() / reserve_name);
    std::string said;
    if (tally.bytes > project_.settings.undo.most_bytes() || is_disk_full)
        said = shrink(tally.bytes);
    tally.save();
    return said;
}

std::string Record::shrink(std::uint64_t& bytes) const {
    const Fd lock = lock_steps(false);
    if (!lock) return {};
    struct Sized {
        Step step;
        std::uint64_t bytes;
        bool is_loss;
    };
    std::vector<Sized> steps;
    bytes = 0;
    for (const StepId id : ids()) {
        const Step found = step(id);
        bytes += steps
                     .emplace_back(Sized{found, bytes_of(found.folder),
                                         os::kind_of(found.folder / "loss") != os::Kind::missing})
                     .bytes;
    }
    // The newest step is the one that a user is most likely to want, but for a real loss.
    const StepId newest = steps.empty() ? 0 : steps.back().step.id;
    std::ranges::stable_sort(steps, {}, [&](const Sized& sized) {
        return sized.is_loss ? 2 : sized.step.id == newest ? 1 : 0;
    });

    const std::uint64_t most = project_.settings.undo.most_bytes();
    const Fd disk(::open(folder_.c_str(), O_PATH | O_CLOEXEC));
    std::vector<std::string> recent;
    for (const auto& [old, size, is_loss] : steps) {
        // Well under the limit, so that this is not due again at the next step.
        const bool is_precious = is_loss || old.id == newest;
        const bool is_over = bytes > (is_precious ? most + most / 2 : most - most / 5);
        const bool is_recent = std::time(nullptr) - old.time < 3600;
        const bool would_make_room = !is_precious && (size > large_file_bytes || !is_recent);
        if (!is_over && (!would_make_room || spare_bytes_on(disk) > 0)) continue;
        if (old.is_running()) continue;
        const bool held_content = os::kind_of(old.folder / "1") != os::Kind::missing;
        if (is_loss || (held_content && is_recent)) recent.push_back(std::to_string(old.id));
        drop(old.folder);
        drop_unused_bases(folder_);
        bytes -= size;
    }
    if (recent.empty()) return {};
    constexpr std::size_t most_shown = 8;
    if (recent.size() > most_shown)
        recent.erase(recent.begin() + 1, recent.end() - (most_shown - 1))[0].insert(0, "... ");
    return "cordon: for lack of room, these steps can no longer be undone: " + join(recent, ", ") +
           "\n";
}

void Record::drop_expired() const {
    const UndoSettings& settings = project_.settings.undo;
    for (const std::string& name : os::names_in(folder_.parent())) {
        const AbsolutePath record = folder_.parent() / name;
        const Fd lock = os::kind_of(record) == os::Kind::folder
                            ? locked(record / "steps.lock", LOCK_EX | LOCK_NB)
                            : Fd();
        for (const StepId id : lock ? ids_in(record) : std::vector<StepId>{}) {
            const Step old{id, record / std::to_string(id)};
            if (settings.is_enabled && os::age_of(old.journal()) < settings.longest_age()) break;
            if (!old.is_running()) drop(old.folder);
        }
        if (lock) drop_unused_bases(record);
    }
}

Fd Record::lock_steps(bool may_wait) const {
    return locked(folder_ / "steps.lock", LOCK_EX | (may_wait ? 0 : LOCK_NB));
}

} // namespace cordon::undo
