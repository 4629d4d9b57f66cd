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
#include "abi.h"

/* ---- Of a backend ---- */

#define CORDON_TRAITS "cordon.traits"
typedef struct cordon_traits_1 {
    /* With `wants_all_refusals`, it reports each read that no rule grants. `learn` prefers it. */
    int reports_ungranted_reads;
} cordon_traits_1;

/* One command for a live sandbox. Lists end with a null pointer. */
typedef struct cordon_command_1 {
    const char* const* argv;
    const char* const* environment;
    const char* working_dir;
    int streams[3]; /* Lent for the call, like the next two. -1 for one that is closed. */
    /* Both -1, or the two ends of what `open_terminal` gave. It is to control the command. */
    int terminal;
    int terminal_master;
    uint64_t blocked_signals; /* Like the next, bit N-1 for signal N. */
    uint64_t ignored_signals;
    unsigned umask;
    int niceness;
    const uint64_t* limits; /* The soft and then the hard value of each `RLIMIT_*`, by number. */
    size_t limit_count;     /* How many pairs. */
    uint64_t time_limit_ms; /* Unless zero, whatever it leaves running is ended after so long. */
} cordon_command_1;

/* A live sandbox outlasts its commands. Cordon decides which policy each command gets, and may call
 * these from several threads. */
#define CORDON_SESSIONS "cordon.sessions"
typedef struct cordon_sessions_1 {
    /* As `launch`, but it starts no command. `wait` serves the sandbox until signal 9 ends it.
     * `beneath` is null, or a live sandbox whose policy is no wider and that will be released
     * later. The two then share a network, and the new one can see and signal its processes. */
    cordon_process* (*open)(cordon_plan* plan, cordon_process* beneath, const cordon_reply* reply);
    /* Whether a command in `working_dir` would find the host's folders as a new sandbox has them.
     */
    int (*is_current)(cordon_process* sandbox, const char* working_dir);
    /* Puts the rules of `plan`, which may be released afterwards, in force for every process of the
     * sandbox. Returns zero, and changes nothing, if only a new sandbox could hold them. */
    int (*update)(cordon_process* sandbox, cordon_plan* plan);
    /* The master of a new terminal, which the host then owns, or -1. */
    int (*open_terminal)(cordon_process* sandbox);
    /* The result is for `signal`, `wait` and `release_process`, before the sandbox is released.
     * Until then `host` serves the command and all that it starts. `wait` returns when the command
     * itself has ended. One more `wait` returns when what it left running has, and meanwhile
     * discards what is written to its terminal. Signal 9 ends all of them. */
    cordon_process* (*start)(cordon_process* sandbox, const cordon_command_1* command,
                             const cordon_host* host, const cordon_reply* reply);
    /* Calls `found` for each process that commands have started, with the id that they know. */
    void (*list)(cordon_process* sandbox, void (*found)(void* user, int64_t id, const char* line),
                 void* user);
    /* Nonzero if a hostile process that changes the granted folders during a launch gains nothing.
     * Only such a backend runs a command for a Cordon that is inside Cordon. */
    int withstands_races;
} cordon_sessions_1;

#define CORDON_RECORDS "cordon.records"
typedef struct cordon_records_1 {
    /* It records each change for undo, where the host offers cordon_undo_1. */
    int records_steps;
} cordon_records_1;

#define CORDON_COPIES "cordon.copies"
typedef struct cordon_copies_1 {
    /* It reads cordon_private_folders_1, and its verdict on those rules says whether it keeps the
     * copy. */
    int keeps_copies;
} cordon_copies_1;

/* ---- Of a request ---- */

/* `private` comes as an `allow read` and a `deny write`, which any backend can hold. One that puts
 * a copy in the folder's place may take that `deny` as an `allow`. */
#define CORDON_PRIVATE_FOLDERS "cordon.private-folders"
typedef struct cordon_private_folders_1 {
    const size_t*
        rules; /* The index of each such `deny`. Its targets are spellings of one folder. */
    size_t count;
    /* For this workspace's copies: closed to commands, and lasting. It exists at launch if there is
     * any such rule. */
    const char* store;
} cordon_private_folders_1;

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

#define CORDON_UNDO "cordon.undo"
typedef struct cordon_undo_1 {
    /* The folder that holds every step, or null if nothing is to be recorded. It exists at launch.
     */
    const char* (*records)(void* context);
    /* $CACHE, where changes are not recorded. Nor are those in $TMP or in a private folder's copy.
     */
    const char* (*cache_dir)(void* context);
    /* Launch. Before a command's first change, makes a folder for a step, with an empty `journal`
     * in it: see docs/undo.md. Returns a descriptor for the folder, which the caller then owns, or
     * -1. */
    int (*begin_step)(void* context, uint64_t* most_bytes);
} cordon_undo_1;

#define CORDON_NESTING "cordon.nesting"
typedef struct cordon_nesting_1 {
    /* Launch. Hands over one end of a pair of sequenced-packet sockets, whose other end goes to a
     * command that called `socket(AF_UNIX, SOCK_SEQPACKET, CORDON_NESTING_PROTOCOL)`. Through it,
     * the command can have another started, under this policy and a further one. */
    void (*serve)(void* context, cordon_socket socket);
} cordon_nesting_1;
#define CORDON_NESTING_PROTOCOL 0xC04D

#define CORDON_QUESTIONS "cordon.questions"
typedef struct cordon_questions_1 {
    /* Launch. Asks a person about a write for which `decide` gives CORDON_ASK. Returns at once, and
     * later calls `done`, once and on any thread, with nonzero for yes. */
    void (*ask)(void* context, const char* action, const char* target,
                void (*done)(void* user, int is_approved), void* user);
} cordon_questions_1;

#define CORDON_OWN_REFUSALS "cordon.own-refusals"
typedef struct cordon_own_refusals_1 {
    /* Launch. As `report_refusal`, for an access that the rules allow and the backend refused for a
     * reason of its own. `yields` is nonzero if a grant that names the target would let it pass. */
    void (*report)(void* context, const char* action, const char* target, const char* because,
                   int yields);
} cordon_own_refusals_1;

/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
