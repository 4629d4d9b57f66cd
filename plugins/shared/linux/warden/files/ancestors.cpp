#include "linux/warden/files/ancestors.hpp"

#include "linux/common/kernel.hpp"
#include "platform/posix/folder.hpp"

namespace cordon::sandbox {
namespace {

constexpr std::string_view stand_in_prefix = ".cordon-above-";

/// The link in a stand-in is taken for the folder that it leads to.
AbsolutePath meant_by(const Orders& orders, const Place& place) {
    const AbsolutePath folder = place.path.parent();
    const bool is_way_down = place.is(S_IFLNK) && folder.parent() == orders.temp_dir &&
                             folder.name().starts_with(stand_in_prefix);
    return is_way_down ? AbsolutePath(posix::read_link(place.path).value_or("/")) : place.path;
}

} // namespace

bool may_name_ancestor(const Orders& orders, std::string_view text) {
    const auto names = split(text, "/");
    return names.empty() || names.back() == "." || names.back() == ".." ||
           (orders.workspace + "/").contains("/" + std::string(names.back()) + "/");
}

Fd open_ancestor(FileContext& context, const Place& place, int flags) {
    const Orders& orders = context.orders;
    const AbsolutePath path = meant_by(orders, place);
    if (orders.has_namespaces || place.handle || !is_within(orders.workspace, path)) return {};
    const int how = O_RDONLY | O_DIRECTORY | (flags & O_NONBLOCK);
    const Decision decision = context.judge.decide(Action::read, path);
    if (decision.allowed() && path != place.path) return kernel::open_without_links(path, how);
    if (decision.reason != Decision::Reason::not_granted || path == orders.workspace) return {};

    const std::string next(split(relative_to(orders.workspace, path), "/").at(0));
    const std::string name = std::string(stand_in_prefix) + std::to_string(split(path, "/").size());
    const Fd temp = kernel::open_without_links(orders.temp_dir, O_PATH | O_DIRECTORY);
    const bool is_new = ::mkdirat(temp.get(), name.c_str(), 0700) == 0;
    Fd stand_in = kernel::open_without_links(name, how, temp.get());
    if (is_new) {
        ::symlinkat((path / next).c_str(), stand_in.get(), next.c_str());
        ::fchmod(stand_in.get(), 0500);
    }
    return stand_in;
}

} // namespace cordon::sandbox
