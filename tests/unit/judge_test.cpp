#include "catch.hpp"
#include "linux/warden/files/judge.hpp"
#include "scratch.hpp"

#include <poll.h>
#include <sys/mman.h>

namespace cordon::test {
namespace {

/// A judge for the default policy and `rules`, and the launcher's end of its channel.
class Court {
public:
    Court(const Scratch& scratch, std::vector<std::string> rules)
        : policy(scratch.policy(std::move(rules))), orders(orders_for(policy)),
          judge(orders, policy.evaluator(), ledger, wardens_end, roster) {}

    /// Whether `act` throws the broker's refusal.
    template <class Act>
    static bool refuses(Act act) {
        try {
            act();
        } catch (const sandbox::Failure& failure) {
            return failure.error == EACCES;
        }
        return false;
    }

    bool refuses(Action action, const AbsolutePath& path, AbsolutePaths spellings = {}) {
        sandbox::Place place;
        place.path = path;
        place.spellings = std::move(spellings);
        return refuses([&] { judge.require(action, place); });
    }

    Paths reported() {
        Paths targets;
        for (pollfd ready{launchers_end.fd(), POLLIN, 0}; ::poll(&ready, 1, 0) == 1;) {
            if (const auto refused = launchers_end.receive_only<sandbox::message::Refused>())
                targets.push_back(refused->target);
        }
        return targets;
    }

    static sandbox::Orders orders_for(const EffectivePolicy& policy) {
        sandbox::Orders made;
        made.workspace = policy.places().workspace;
        made.temp_dir = policy.places().temp_dir;
        made.has_namespaces = made.files.has_private_tmp = made.has_cgroup = true;
        made.files.readable = made.files.writable = {made.workspace};
        return made;
    }

    EffectivePolicy policy;
    sandbox::Orders orders;
    sandbox::LinkLedger ledger{posix::Fd(::memfd_create("ledger", MFD_CLOEXEC))};
    std::pair<posix::Fd, posix::Fd> ends = sandbox::Channel::make_pair();
    sandbox::Channel wardens_end{std::move(ends.first)};
    sandbox::Channel launchers_end{std::move(ends.second)};
    sandbox::Roster roster;
    sandbox::Judge judge;
};

TEST_CASE("The judge refuses what the rules do, and reports each refusal once") {
    const Scratch scratch;
    Court court(scratch, {"deny read secret"});
    CHECK_FALSE(court.refuses(Action::write, scratch.work / "file"));
    for (int round = 0; round < 2; ++round) {
        CHECK(court.refuses(Action::read, scratch.work / "secret/key"));
        CHECK(court.refuses(Action::write, scratch.out / "file"));
    }
    CHECK(court.reported() == Paths{scratch.work / "secret/key", scratch.out / "file"});
}

TEST_CASE("A closed name stays closed when it is a link to an open one") {
    const Scratch scratch;
    Court court(scratch, {});
    CHECK(
        court.refuses(Action::write, scratch.work / "open", {scratch.work / ".vscode/tasks.json"}));
    CHECK_FALSE(court.refuses(Action::write, scratch.work / "open", {scratch.work / "alias"}));
}

TEST_CASE("The private /tmp is judged as $TMP") {
    const Scratch scratch;
    Court court(scratch, {"deny write $TMP/closed"});
    CHECK_FALSE(court.refuses(Action::write, AbsolutePath("/tmp/open")));
    CHECK(court.refuses(Action::write, AbsolutePath("/tmp/closed")));
}

TEST_CASE("No grant lets a limited command change its control group") {
    const Scratch scratch;
    Court court(scratch, {"allow write /sys"});
    CHECK(court.refuses(Action::write, AbsolutePath("/sys/fs/cgroup/cgroup.procs")));
    CHECK_FALSE(court.refuses(Action::write, AbsolutePath("/sys/other")));
}

TEST_CASE("A folder that a rule leads through cannot be closed, or made a link") {
    const Scratch scratch;
    Court court(scratch, {"deny read conf/key"});
    const auto refuses_mode = [&](const char* name, mode_t mode) {
        return Court::refuses([&] { court.judge.require_folder_open(scratch.work / name, mode); });
    };
    CHECK(refuses_mode("conf", 0600));
    CHECK_FALSE(refuses_mode("conf", 0500));
    CHECK_FALSE(refuses_mode("other", 0));
    CHECK(Court::refuses([&] { court.judge.require_link_allowed(scratch.work / "conf"); }));
    CHECK_FALSE(Court::refuses([&] { court.judge.require_link_allowed(scratch.work / "other"); }));
}

TEST_CASE("No link can take the place of a granted path itself") {
    const Scratch scratch;
    Court court(scratch, {"allow write " + scratch.out.text() + "/build"});
    CHECK(Court::refuses([&] { court.judge.require_link_allowed(scratch.out / "build"); }));
    CHECK_FALSE(Court::refuses([&] { court.judge.require_link_allowed(scratch.out / "build/a"); }));
}

TEST_CASE("What lies behind a link in the ledger has the guards of the link's place") {
    const Scratch scratch;
    Court court(scratch, {});
    const AbsolutePath real = court.policy.places().cache_dir / "planted";
    CHECK_FALSE(court.refuses(Action::write, real / ".git/hooks/pre-commit"));
    scratch.link("app", real);
    court.ledger.add({scratch.work / "app", scratch.work / "app", real});
    CHECK(court.refuses(Action::write, real / ".git/hooks/pre-commit"));
    CHECK_FALSE(court.refuses(Action::write, real / "file"));
}

/// A disk on which only folders named `blind` take names that fold alike for the same.
posix::NameRules disk_with_blind_folders() {
    return {[](const AbsolutePath& folder, std::string_view, std::string_view) {
                return folder.text().find("/blind") != std::string::npos
                           ? posix::Likeness::same
                           : posix::Likeness::different;
            },
            [](const AbsolutePath& folder, std::string_view) {
                return folder.text().find("/blind") != std::string::npos;
            },
            [](const AbsolutePath& path) { return std::string(path.name()); }};
}

TEST_CASE("A name is judged as whatever its own folder takes it for") {
    const Scratch scratch;
    const EffectivePolicy policy = scratch.policy({"deny read **/secrets **/caf\u00E9 **/*.pem"});
    const posix::SameNames names(policy.evaluator().paths(), disk_with_blind_folders());
    const auto can_write = [&](const std::string& path) {
        const auto readings = names.readings_of(scratch.work / path);
        const posix::Reading& reading = posix::deciding_reading(Action::write, readings);
        return decide({Action::write, reading.path}, reading.cursor.hits).allowed();
    };
    // A long s, the ligature fi, and an accent that is a character of its own.
    for (const std::string path : {".GIT/hooks/pre-commit", ".git/hook\u017F/pre-commit",
                                   ".git/con\uFB01g", "\u017Fecrets/key", "cafe\u0301", "a.PEM"}) {
        CAPTURE(path);
        CHECK_FALSE(can_write("blind/" + path));
        CHECK(can_write("exact/" + path));
    }
    CHECK(can_write("blind/Other"));
}

} // namespace
} // namespace cordon::test
