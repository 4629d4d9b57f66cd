#include "namespaces/layers.hpp"

#include "namespaces/layer_merge.hpp"
#include "platform/posix/folder.hpp"
#include "platform/posix/remove_tree.hpp"

#include <sys/file.h>

namespace cordon::sandbox {
namespace {

using posix::Fd;

/// Empty if the lock cannot be had. `how` is flock's.
Fd locked(const std::string& path, int how, int flags = O_RDONLY) {
    Fd file(::open(path.c_str(), flags | O_CLOEXEC, 0600));
    return ::flock(file.get(), how) == 0 ? std::move(file) : Fd();
}

void make_folder(const std::string& path) {
    if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) throw posix::failure("create", path);
}

} // namespace

Layers::Layers(std::string store, const std::string& host_folder) : store_(std::move(store)) {
    make_folder(store_);
    // Write-only, since a command that could read it could hold it.
    const Fd turn = locked(join_path(store_, "lock"), LOCK_EX, O_WRONLY | O_CREAT);
    if (!turn) throw posix::failure("lock", store_);
    ::fchmod(turn.get(), 0200);
    merge_unused();
    const std::vector<unsigned> layers = list();
    for (const unsigned layer : layers) {
        if (is_finished(layer) && !is_empty(layer)) shown_[layer] = locked(path_of(layer), LOCK_SH);
    }
    const unsigned own = layers.empty() ? 1 : layers.back() + 1;
    for (const char* part : {"", "files", "work"}) make_folder(path_of(own, part));
    shown_[own] = locked(path_of(own), LOCK_SH);
    writing_ = locked(path_of(own, "writing"), LOCK_EX, O_WRONLY | O_CREAT);
    if (!writing_) throw posix::failure("lock", path_of(own));
    // The top layer gives the folder its mode.
    if (struct stat folder{}; ::stat(host_folder.c_str(), &folder) == 0) {
        ::chmod(path_of(own, "files").c_str(), (folder.st_mode & 0777) | S_IRWXU);
    } else {
        make_folder(join_path(store_, "empty"));
    }
}

std::string Layers::path_of(unsigned layer, std::string_view part) const {
    return join_path(join_path(store_, std::to_string(layer)), part);
}

std::vector<unsigned> Layers::list() const {
    std::vector<unsigned> layers;
    for (const auto& entry : posix::entries_of(store_)) {
        if (const auto number = parse_number<unsigned>(entry.name)) layers.push_back(*number);
    }
    std::ranges::sort(layers);
    return layers;
}

bool Layers::is_finished(unsigned layer) const {
    return locked(path_of(layer, "writing"), LOCK_SH | LOCK_NB, O_WRONLY) || errno == ENOENT;
}

bool Layers::is_empty(unsigned layer) const {
    return posix::entries_of(path_of(layer, "files")).empty();
}

void Layers::merge_unused() const {
    std::optional<unsigned> older;
    for (const unsigned layer : list()) {
        if (!locked(path_of(layer), LOCK_EX | LOCK_NB)) {
            older.reset();
            continue;
        }
        ::chmod(path_of(layer, "files").c_str(), S_IRWXU);
        if (is_empty(layer) ||
            (older && merge_layer(path_of(layer, "files"), path_of(*older, "files")))) {
            posix::remove_tree(path_of(layer));
        } else {
            older = layer;
        }
    }
}

Paths Layers::names() const {
    Paths names;
    for (const auto& layer : shown_) names.insert(names.begin(), std::to_string(layer.first));
    return names;
}

bool Layers::are_current() const {
    return std::ranges::none_of(list(), [&](unsigned layer) {
        return !shown_.contains(layer) && is_finished(layer) && !is_empty(layer);
    });
}

} // namespace cordon::sandbox
