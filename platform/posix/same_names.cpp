#include "platform/posix/same_names.hpp"

namespace cordon::posix {
namespace {

Glob folded_glob(const Glob& glob, bool is_loose) {
    std::string text;
    std::string plain;
    const auto end_plain = [&] {
        // The `x` keeps a final dot, which here does not end the name.
        std::string run = folded(std::exchange(plain, {}) + "x");
        if (run.ends_with('x')) run.pop_back();
        text += Glob::escape(run);
    };
    for (const Glob::Atom& atom : glob.atoms()) {
        if (atom.is_one_character()) {
            append_character(plain, atom.first.first);
            continue;
        }
        end_plain();
        const auto is_plain_range = [](Glob::Range range) { return range.last < 0x80; };
        const bool is_ascii_set = !atom.negated && is_plain_range(atom.first) &&
                                  std::ranges::all_of(atom.more, is_plain_range);
        if (atom.repeats || !is_ascii_set) {
            text += atom.repeats || is_loose ? "*" : "?";
            continue;
        }
        // No name holds a `/`, which keeps the set from being empty.
        std::string members = "[/";
        for (char c = '0'; c <= 'z'; ++c) {
            if (is_identifier_char(c) && atom.accepts(static_cast<char32_t>(c)))
                members += lowercase({&c, 1});
        }
        for (const char c : std::string_view(" #$%&'()+,.;=@{}~-")) {
            if (atom.accepts(static_cast<char32_t>(c))) members += c;
        }
        text += members + "]";
    }
    end_plain();
    return Glob(text);
}

void merge(PathIndex::Cursor& into, const PathIndex::Cursor& more) {
    for (const PathIndex::Node* node : more.nodes) {
        if (!std::ranges::contains(into.nodes, node)) into.nodes.push_back(node);
    }
    for (const Hit& hit : more.hits) {
        if (!std::ranges::contains(into.hits, hit)) into.hits.push_back(hit);
    }
}

} // namespace

const SameNames::FoldedEdges& SameNames::edges_of(const PathIndex::Node& node) const {
    const auto [entry, is_new] = edges_.try_emplace(&node);
    FoldedEdges& edges = entry->second;
    if (!is_new) return edges;
    for (const auto& edge : node.by_name) edges.names.emplace(folded(edge.first), edge.first);
    for (const auto& edge : node.by_glob) {
        const Glob& glob = *edge.second.first;
        if (glob.text() != "*")
            edges.globs.push_back({&glob, folded_glob(glob, false), folded_glob(glob, true)});
    }
    return edges;
}

std::vector<SameNames::Lookalike> SameNames::lookalikes(const PathIndex::Cursor& folder,
                                                        std::string_view name) const {
    std::vector<Lookalike> found;
    if (folder.nodes.empty()) return found;
    const auto add = [&](std::string_view other, bool is_only_an_example) {
        if (!std::ranges::contains(found, other, &Lookalike::name))
            found.push_back({std::string(other), is_only_an_example});
    };
    const std::string bare = folded(name);
    const bool has_only_ascii =
        std::ranges::all_of(name, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
    for (const PathIndex::Node* node : folder.nodes) {
        const FoldedEdges& edges = edges_of(*node);
        for (auto [edge, end] = edges.names.equal_range(bare); edge != end; ++edge) {
            if (edge->second != name) add(edge->second, false);
        }
        for (const FoldedGlob& glob : edges.globs) {
            if (!(has_only_ascii ? glob.folded : glob.loose).matches(bare) ||
                glob.written->matches(name))
                continue;
            const std::string lowered = lowercase(name);
            const bool is_in_lower_case = glob.written->matches(lowered);
            add(is_in_lower_case ? lowered : glob.written->example(), !is_in_lower_case);
        }
    }
    return found;
}

bool SameNames::has_lookalike(const PathIndex::Cursor& folder, std::string_view name) const {
    return !lookalikes(folder, name).empty() || (!folder.nodes.empty() && may_be_short_name(name));
}

std::vector<Reading> SameNames::advance(Reading& reading, const AbsolutePath& folder,
                                        std::string_view name) const {
    const Reading outer = reading;
    const std::string full =
        may_be_short_name(name) ? disk_.stored(folder / name) : std::string(name);
    reading = {outer.path / full, PathIndex::step(outer.cursor, full)};
    std::vector<Reading> branches;
    for (const Lookalike& other : lookalikes(outer.cursor, full)) {
        Likeness likeness = Likeness::different;
        if (!other.is_only_an_example) {
            likeness = disk_.compare(folder, full, other.name);
        } else if (disk_.may_differ(folder, full)) {
            likeness = Likeness::possibly_same;
        }
        if (likeness == Likeness::different) continue;
        Reading respelled{outer.path / other.name, PathIndex::step(outer.cursor, other.name)};
        if (likeness == Likeness::possibly_same) {
            branches.push_back(std::move(respelled));
        } else {
            merge(reading.cursor, respelled.cursor);
            reading.path = std::move(respelled.path);
        }
    }
    return branches;
}

std::vector<Reading> SameNames::readings_of(const AbsolutePath& path, const Move* move) const {
    constexpr std::size_t most_readings = 64;
    std::vector<Reading> readings{{AbsolutePath(), index_.root()}};
    AbsolutePath folder;
    for (const std::string_view name : split(path, "/")) {
        const bool is_moving = move != nullptr && is_within(folder, move->to);
        const AbsolutePath on_disk = is_moving ? folder.moved(move->to, move->from) : folder;
        std::vector<Reading> branches;
        for (Reading& reading : readings)
            std::ranges::move(advance(reading, on_disk, name), std::back_inserter(branches));
        std::ranges::move(branches, std::back_inserter(readings));
        if (readings.size() > most_readings)
            throw Error(ticked(path) + " has too many names that look like those in rules");
        folder = folder / name;
    }
    return readings;
}

const Reading& deciding_reading(Action action, const std::vector<Reading>& readings) {
    const auto closed = std::ranges::find_if(readings, [&](const Reading& reading) {
        return decide({action}, reading.cursor.hits).is_closed();
    });
    return closed != readings.end() ? *closed : readings.front();
}

} // namespace cordon::posix
