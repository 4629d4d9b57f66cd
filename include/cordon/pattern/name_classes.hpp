#pragma once

#include "cordon/limits.hpp"
#include "cordon/pattern/glob.hpp"

#include <deque>
#include <set>

namespace cordon {

/// Comparing patterns exactly can take exponential time. This turns that into a quick refusal.
class Budget {
public:
    void spend(std::size_t steps) {
        spent_ += steps;
        if (spent_ > limits::comparison_steps) {
            throw Error("these patterns are too intricate to compare",
                        "use fewer wildcards in each pattern");
        }
    }

private:
    std::size_t spent_ = 0;
};

namespace detail {

/// Runs many globs side by side, one character at a time.
class GlobProduct {
public:
    using State = std::vector<std::pair<std::size_t, std::size_t>>; ///< (glob, next atom)

    explicit GlobProduct(const std::vector<const Glob*>& globs) {
        for (const Glob* glob : globs) atoms_.push_back(glob->atoms());
    }

    [[nodiscard]] State start() const {
        State state;
        for (std::size_t glob = 0; glob < atoms_.size(); ++glob) enter(state, glob, 0);
        return state;
    }

    [[nodiscard]] State step(const State& state, char32_t c) const {
        State next;
        for (const auto& [glob, at] : state) {
            if (at == atoms_[glob].size() || !atoms_[glob][at].accepts(c)) continue;
            enter(next, glob, atoms_[glob][at].repeats ? at : at + 1);
        }
        std::ranges::sort(next);
        next.erase(std::unique(next.begin(), next.end()), next.end());
        return next;
    }

    [[nodiscard]] std::vector<std::size_t> matched(const State& state) const {
        std::vector<std::size_t> globs;
        for (const auto& [glob, at] : state) {
            if (at == atoms_[glob].size()) globs.push_back(glob);
        }
        return globs;
    }

    /// Whether glob number `glob` matches whatever follows.
    [[nodiscard]] bool always_matches(const State& state, std::size_t glob) const {
        const auto& atoms = atoms_[glob];
        return !atoms.empty() && atoms.back().repeats &&
               std::ranges::binary_search(state, std::pair(glob, atoms.size() - 1));
    }

    /// A character from each run of characters that `state` treats alike, readable ones first.
    [[nodiscard]] std::vector<char32_t> alphabet(const State& state) const {
        std::vector<char32_t> letters{1, U'0', U'x', U'z'};
        for (const auto& [glob, at] : state) {
            if (at == atoms_[glob].size()) continue;
            const auto add = [&](Glob::Range range) {
                letters.insert(letters.end(), {range.first, static_cast<char32_t>(range.last + 1)});
            };
            add(atoms_[glob][at].first);
            std::ranges::for_each(atoms_[glob][at].more, add);
        }
        std::erase(letters, U'/');
        std::ranges::sort(letters, {}, [](char32_t c) {
            const bool plain = c < 0x80 && is_identifier_char(static_cast<char>(c));
            return std::pair(c == U'x' ? 0 : plain ? 1 : is_invisible(c) ? 3 : 2, c);
        });
        letters.erase(std::unique(letters.begin(), letters.end()), letters.end());
        return letters;
    }

private:
    void enter(State& state, std::size_t glob, std::size_t at) const {
        state.emplace_back(glob, at);
        if (at < atoms_[glob].size() && atoms_[glob][at].repeats) state.emplace_back(glob, at + 1);
    }

    std::vector<std::vector<Glob::Atom>> atoms_;
};

} // namespace detail

/// One name for each way in which names can match some of `globs` and miss the rest. Whatever holds
/// for all of these holds for every name. Names that match one of the first `unwanted` globs may be
/// left out, which keeps patterns such as `*KEY*` from multiplying the classes.
inline std::vector<std::string> name_classes(std::vector<const Glob*> globs, Budget& budget,
                                             std::size_t unwanted = 0) {
    // `.` and `..` name no file, so they must not stand in for a class.
    static const Glob dot(".");
    static const Glob dots("..");
    globs.insert(globs.end(), {&dot, &dots});

    const detail::GlobProduct product(globs);
    std::vector<std::string> names;
    std::set<std::vector<std::size_t>> classes;
    std::set<detail::GlobProduct::State> seen;
    std::deque<std::pair<detail::GlobProduct::State, std::string>> queue{{product.start(), ""}};
    for (; !queue.empty(); queue.pop_front()) {
        const auto& [state, prefix] = queue.front();
        for (const char32_t c : product.alphabet(state)) {
            budget.spend(1 + state.size() / 4);
            auto next = product.step(state, c);
            const auto is_unwanted = [&](const auto& position) {
                return position.first < unwanted && product.always_matches(next, position.first);
            };
            if (std::ranges::any_of(next, is_unwanted) || !seen.insert(next).second) continue;
            budget.spend(8);
            std::string name = prefix;
            append_character(name, c);
            if (classes.insert(product.matched(next)).second && name != "." && name != "..") {
                names.push_back(name);
            }
            queue.emplace_back(std::move(next), std::move(name));
        }
    }
    return names;
}

/// Whether every name that matches `inner` matches `outer`.
inline bool contains(const Glob& outer, const Glob& inner) {
    if (!outer.matches(inner.example())) return false;
    if (inner.is_literal() || inner == outer) return true;
    Budget budget;
    return std::ranges::all_of(
        name_classes({&outer, &inner}, budget),
        [&](const std::string& name) { return outer.matches(name) || !inner.matches(name); });
}

} // namespace cordon
