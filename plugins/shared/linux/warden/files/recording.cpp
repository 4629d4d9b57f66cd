#include "linux/warden/files/recording.hpp"

namespace cordon::sandbox {
namespace {

undo::Spot spot_of(const Place& place) {
    return {place.folder.get(), place.name, place.path.text(),
            place.status ? undo::FileState::of(*place.status) : undo::FileState{}};
}

undo::Spot vacated(const Place& place) {
    return {place.folder.get(), place.name, place.path.text(), {}};
}

} // namespace

bool Recording::is_recorded(const Place& place) const {
    return orders_.records_steps && place.folder &&
           !is_within_any(place.path, orders_.unrecorded) && !judge_.rules().is_private(place.path);
}

undo::Recorder* Recording::recorder_for(const Place& place) {
    if (!is_recorded(place)) return nullptr;
    held_ = steps_.of(judge_.command(), spot_of(place));
    return held_.get();
}

long Recording::create(const Place& place, const Change& change) {
    if (git_) git_->earlier.keep(place);
    undo::Recorder* recorder = recorder_for(place);
    return recorder != nullptr ? recorder->create(spot_of(place), change) : change();
}

long Recording::link(const Place& existing, const Place& place, const Change& change) {
    if (git_) git_->earlier.keep(place);
    // Through its new name, the file could be changed with nothing recorded.
    if (!is_recorded(place) && existing.is(S_IFREG)) before_writing(existing, Writing::anywhere);
    if (!is_recorded(existing)) return create(place, change);
    undo::Recorder* recorder = recorder_for(place);
    return recorder != nullptr ? recorder->link(spot_of(existing), spot_of(place), change)
                               : change();
}

long Recording::remove(const Place& place, const Change& change) {
    if (git_) git_->earlier.keep_before_removal(place);
    undo::Recorder* recorder = recorder_for(place);
    return recorder != nullptr ? recorder->remove(spot_of(place), change) : change();
}

long Recording::move(const Place& from, const Place& to, bool exchanged, const Change& change) {
    if (git_) git_->earlier.keep_before_move(from, to);
    undo::Recorder* recorder = recorder_for(is_recorded(to) ? to : from);
    if (recorder == nullptr) return change();
    if (is_recorded(from) && is_recorded(to))
        return recorder->move(spot_of(from), spot_of(to), exchanged, change);
    // The kernel would refuse, after all of a tree had been kept for nothing.
    struct statx source{};
    struct statx target{};
    ::statx(from.folder.get(), "", AT_EMPTY_PATH, STATX_MNT_ID, &source);
    ::statx(to.folder.get(), "", AT_EMPTY_PATH, STATX_MNT_ID, &target);
    if (source.stx_mnt_id != target.stx_mnt_id) return change();
    if (is_recorded(to)) return recorder->replace_tree(spot_of(to), spot_of(from), change);
    return recorder->replace_tree(spot_of(from), exchanged ? spot_of(to) : vacated(to), change);
}

void Recording::before_writing(const Place& place, Writing how) {
    if (git_ && how == Writing::at_end) git_->earlier.keep(place);
    if (git_ && how != Writing::at_end) git_->earlier.keep_before_overwriting(place);
    if (undo::Recorder* recorder = place.is(S_IFREG) ? recorder_for(place) : nullptr)
        recorder->before_writing(spot_of(place), how);
}

void Recording::before_changing_metadata(const Place& place) {
    if (undo::Recorder* recorder = recorder_for(place))
        recorder->before_changing_metadata(spot_of(place));
}

} // namespace cordon::sandbox
