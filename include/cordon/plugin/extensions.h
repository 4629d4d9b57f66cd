/* The extensions of abi.h. Each has a name and a revision, and one struct for the pair.
 *
 * A published struct never changes. A change is a new revision, and a side may offer several. The
 * names that start with `cordon.` are Cordon's; start your own with a domain name of yours.
 *
 * Nothing may be lost by not asking. Where a run needs something of a backend, Cordon asks for the
 * extension and refuses the run without it, or sends a rule that an older backend gives no verdict.
 */
#ifndef CORDON_PLUGIN_EXTENSIONS_H
#define CORDON_PLUGIN_EXTENSIONS_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C. */
#include <stddef.h>

/* ---- Of a backend ---- */

#define CORDON_TRAITS "cordon.traits"
typedef struct cordon_traits_1 {
    /* With `wants_all_refusals`, it reports each read that no rule grants. `learn` prefers it. */
    int reports_ungranted_reads;
} cordon_traits_1;

/* ---- Of a request ---- */

#define CORDON_NAMES "cordon.names"
typedef struct cordon_names_1 {
    /* Cordon matches paths to rules without regard to ASCII letter case, as on macOS and Windows.
     */
    int ignores_case;
} cordon_names_1;

/* `cordon_rule` is frozen, so more about each rule comes as a list of `rule_count` entries. */
#define CORDON_RULE_ORIGINS "cordon.rule-origins"
typedef struct cordon_rule_origin_1 {
    const char* file;
    unsigned line;
} cordon_rule_origin_1;

#define CORDON_FOLDERS "cordon.folders"
typedef struct cordon_folders_1 {
    /* Private to this user, closed to commands, and kept for as long as each $CACHE is. It exists
     * at launch. */
    const char* lasting_dir;
} cordon_folders_1;

/* ---- Of the host ---- */

#define CORDON_REPOSITORIES "cordon.repositories"
typedef struct cordon_repositories_1 {
    /* Calls `found` with each path that git on the host would run or obey in `folder`, which is or
     * is about to be the top of a work tree, or a bare repository. Returns zero on success. */
    int (*list_guarded)(void* context, const char* folder,
                        void (*found)(void* user, const char* path), void* user);
} cordon_repositories_1;

#define CORDON_OWN_REFUSALS "cordon.own-refusals"
typedef struct cordon_own_refusals_1 {
    /* Launch. As `report_refusal`, for an access that the rules allow and the backend refused for a
     * reason of its own. `yields` is nonzero if a grant that names the target would let it pass. */
    void (*report)(void* context, const char* action, const char* target, const char* because,
                   int yields);
} cordon_own_refusals_1;

/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
