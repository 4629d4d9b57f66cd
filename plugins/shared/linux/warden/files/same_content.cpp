#include "linux/warden/files/same_content.hpp"

namespace cordon::sandbox {

bool may_be_compared(FileContext& context, const Place& place) {
    constexpr off_t largest = 1 << 20;
    const auto is_readable = [&](const AbsolutePath& path) {
        return context.judge.decide(Action::read, path).allowed();
    };
    return place.folder && place.is(S_IFREG) && place.status->st_size <= largest &&
           context.judge.decide(Action::write, place.path).reason == Decision::Reason::guarded &&
           is_readable(place.path) && std::ranges::all_of(place.spellings, is_readable);
}

bool would_change_nothing(FileContext& context, const Place& source, const Place& target) {
    if (!source.is(S_IFREG) || !may_be_compared(context, target) ||
        source.status->st_size != target.status->st_size ||
        !context.judge.decide(Action::write, source.path).allowed())
        return false;
    const auto arriving = plain_file_at(source.path);
    return arriving && arriving == plain_file_at(target.path);
}

} // namespace cordon::sandbox
