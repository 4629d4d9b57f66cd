// Brings this workspace's earlier conversations into the copy of an agent's home.
#include "agents/home_copy.hpp"
#include "support/digest.hpp"

namespace cordon::agents {
namespace {

constexpr const char* ledger_name = "history";
constexpr std::size_t largest_conversation = std::size_t{1} << 30U;

/// As a whole path or the start of one, in JSON or YAML.
bool mentions(std::string_view text, const AbsolutePath& workspace) {
    const std::string quoted = json_file_text(workspace.text());
    const std::string name = quoted.substr(1, quoted.rfind('"') - 1);
    return std::ranges::any_of(std::array{"\"", "/", "\n", "'"},
                               [&](const char* end) { return text.contains(name + end); });
}

class HistoryImport {
public:
    explicit HistoryImport(const HomeCopy& copy) : copy_(copy), home_(copy.home) {
        const std::string stored = os::read_or_empty(copy.records / ledger_name);
        if (!stored.empty()) ledger_ = from_cbor(stored).get<Ledger>();
    }

    void run() {
        const Ledger before = ledger_;
        for (const std::string& name : home_.entries(home_.agent.home.history)) {
            if (is_this_workspaces(name)) bring_in(name);
        }
        bring_in_prompts();
        if (ledger_ != before) os::replace_file(copy_.records / ledger_name, to_cbor(ledger_));
    }

private:
    /// For each file that has been looked at: its stamp then, and the digest of what was copied.
    using Ledger = std::map<std::string, std::pair<std::int64_t, std::string>>;

    bool is_this_workspaces(const std::string& name) {
        const auto& mark = home_.agent.home.history_mark;
        if (!mark) return true;
        // A conversation never moves to another folder, so it is looked into only once.
        const auto [known, is_new] = ledger_.try_emplace("?" + name);
        if (is_new) {
            const std::string start = os::text_beneath(home_.folder, name + *mark, 4096);
            if (start.empty()) { // It is only now being made.
                ledger_.erase(known);
                return false;
            }
            known->second.first = mentions(start, home_.workspace) ? 1 : 0;
        }
        return known->second.first != 0;
    }

    void bring_in(const std::string& name) {
        const AbsolutePath source = home_.folder / name;
        const os::Kind kind = os::kind_of(source);
        if (kind == os::Kind::folder) {
            for (const std::string& part : os::names_in(source)) bring_in(join_path(name, part));
        }
        if (kind != os::Kind::file || name.ends_with(".lock")) return;
        auto& [stamp, digest] = ledger_[name];
        const std::int64_t now = os::stamp_of(source);
        if (std::exchange(stamp, now) == now) return;
        // One that has gone on inside stays as it is there.
        const std::string inner = inner_text(name);
        if (!inner.empty() && digest_of(inner) != digest) return;
        os::copy_beneath(copy_.inside, HomeCopy::beneath(name), source);
        digest = digest_of(inner_text(name));
    }

    /// What the user has typed, for the arrow keys. It has all projects in one file.
    void bring_in_prompts() {
        const std::string& name = home_.agent.home.prompts;
        if (name.empty() || !ledger_.try_emplace(name).second) return;
        const std::string all = os::read_or_empty(home_.folder / name);
        std::string ours;
        for (const std::string_view line : split(all, "\n")) {
            if (mentions(line, home_.workspace)) ours.append(line) += '\n';
        }
        if (!ours.empty())
            os::put_beneath(copy_.inside, HomeCopy::beneath(name), ours + inner_text(name));
    }

    [[nodiscard]] std::string inner_text(const std::string& name) const {
        return os::text_beneath(copy_.inside, HomeCopy::beneath(name), largest_conversation);
    }

    const HomeCopy& copy_;
    const Home& home_;
    Ledger ledger_;
};

} // namespace

void HomeCopy::update_history() const { HistoryImport(*this).run(); }

} // namespace cordon::agents
