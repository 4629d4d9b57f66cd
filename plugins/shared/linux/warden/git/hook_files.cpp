#include "linux/warden/git/hook_files.hpp"

#include "linux/warden/files/same_content.hpp"

namespace cordon::sandbox {
namespace {

namespace lfs_hook {

using namespace tao::pegtl;

// Its releases differ in the message for when it is missing. The shell must find only text in that.
struct message
    : seq<one<'"'>, star<sor<TAO_PEGTL_STRING("\\n"), not_one<'"', '\\', '$', '`'>>>, one<'"'>> {};
struct complaint
    : seq<sor<TAO_PEGTL_STRING("echo >&2 "), TAO_PEGTL_STRING(R"(printf >&2 "\n%s\n\n" )")>,
          message> {};
struct opening : seq<TAO_PEGTL_STRING("#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { "),
                     complaint, TAO_PEGTL_STRING("; exit 2; }\n"), tao::pegtl::eof> {};

} // namespace lfs_hook

bool is_in_hooks_folder(const AbsolutePath& path) {
    const AbsolutePath folder = path.parent();
    return folder.text().ends_with("/.husky/_") ||
           (folder.name() == "hooks" && RepositoryGuards::is_bare(folder.parent()));
}

} // namespace

bool is_hook_reinstalled(FileContext& context, const Call& call, const Place& place, int flags) {
    // A redirection is somebody's edit, and is better refused at once.
    constexpr auto shells = std::to_array<std::string_view>({"sh", "dash", "bash", "zsh", "fish"});
    return (flags & (O_ACCMODE | O_CREAT | O_APPEND)) == (O_WRONLY | O_CREAT) &&
           is_in_hooks_folder(place.path) && may_be_compared(context, place) &&
           !std::ranges::contains(shells, call.caller().name());
}

bool is_rewritten_by_husky(FileContext& context, const Place& place) {
    return place.path.text().ends_with("/.husky/_/husky.sh") && may_be_compared(context, place);
}

bool is_lfs_installing(FileContext& context, const Call& call, const Place& place) {
    constexpr auto hooks =
        std::to_array<std::string_view>({"pre-push", "post-checkout", "post-commit", "post-merge"});
    return std::ranges::contains(hooks, place.name) &&
           context.judge.is_guarded_by_default(place.path) && call.caller().name() == "git-lfs";
}

bool is_lfs_hook(std::string_view name, std::string_view text) {
    const std::string last_line = "git lfs " + std::string(name) + " \"$@\"\n";
    if (!text.ends_with(last_line)) return false;
    tao::pegtl::memory_input input(text.data(), text.size() - last_line.size(), "");
    return tao::pegtl::parse<lfs_hook::opening>(input);
}

} // namespace cordon::sandbox
