#pragma once

#include "cordon/decide.hpp"
#include "cordon/index/path_index.hpp"
#include "platform/posix/name_rules.hpp"

#include <unordered_map>

/// Keeps a command from getting round a rule by spelling a name in a way that only the file system
/// takes for the same: `.GIT`, `hookſ`, `GIT~1`. The disk is asked only where a name looks like one
/// in a rule without matching it, so ordinary paths cost no system call.
namespace cordon::posix {

/// A path as rules spell it, and the rules that then match.
struct Reading {
    AbsolutePath path;
    PathIndex::Cursor cursor;
};

/// A folder that is about to be moved. It takes its way of comparing names along.
struct Move {
    AbsolutePath from;
    AbsolutePath to;
};

/// The questions of name_rules.hpp, so that tests can answer for a disk that they lack.
struct NameRules {
    decltype(&compare_names) compare = compare_names;
    decltype(&may_have_other_spellings) may_differ = may_have_other_spellings;
    decltype(&stored_name) stored = stored_name;
};

/// For use on one thread.
class SameNames {
public:
    explicit SameNames(const PathIndex& index, NameRules disk = {}) : index_(index), disk_(disk) {}

    /// Whether some file system would take `name`, in the folder at `folder`, for another name that
    /// a rule expects there.
    [[nodiscard]] bool has_lookalike(const PathIndex::Cursor& folder, std::string_view name) const;

    /// The first has every rule that names the same file for certain. Each of the others has a
    /// spelling that may be the same. Throws Error if there are too many.
    [[nodiscard]] std::vector<Reading> readings_of(const AbsolutePath& path,
                                                   const Move* move = nullptr) const;

private:
    struct FoldedGlob {
        const Glob* written;
        Glob folded;
        Glob loose; ///< One character may fold to several, so here `?` takes any number.
    };
    struct FoldedEdges {
        std::unordered_multimap<std::string, std::string_view> names;
        std::vector<FoldedGlob> globs;
    };
    struct Lookalike {
        std::string name;
        bool is_only_an_example = false; ///< Of a glob. The disk cannot be asked about it.
    };

    [[nodiscard]] const FoldedEdges& edges_of(const PathIndex::Node& node) const;
    [[nodiscard]] std::vector<Lookalike> lookalikes(const PathIndex::Cursor& folder,
                                                    std::string_view name) const;
    /// Takes `reading` one name further. Returns the readings that branch off there.
    std::vector<Reading> advance(Reading& reading, const AbsolutePath& folder,
                                 std::string_view name) const;

    const PathIndex& index_;
    NameRules disk_;
    mutable std::unordered_map<const PathIndex::Node*, FoldedEdges> edges_;
};

/// A spelling that may be the same can close a path, and can never open one.
const Reading& deciding_reading(Action action, const std::vector<Reading>& readings);

} // namespace cordon::posix
