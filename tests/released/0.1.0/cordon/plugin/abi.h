/* The boundary between Cordon and a backend. docs/plugins.md is the guide.
 *
 * A backend exports one symbol, `cordon_backend_v1`. Structs that start with `size` may gain
 * members at the end; check it before reading one that this header lacks. All other structs are
 * frozen.
 *
 * Strings end with a zero byte and are never null unless a comment says so. Paths are absolute, use
 * `/`, and need not be UTF-8. Whatever the host passes stays valid until the plan is released.
 * Whatever a backend passes need only last for the call. */
#ifndef CORDON_PLUGIN_ABI_H
#define CORDON_PLUGIN_ABI_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CORDON_ABI_VERSION 1
#define CORDON_BACKEND_SYMBOL "cordon_backend_v1"

#ifdef _WIN32
#define CORDON_EXPORT __declspec(dllexport)
#else
#define CORDON_EXPORT __attribute__((visibility("default")))
#endif

/* ---- The bound policy ---- */

/* `rules[rule].targets[target]` of the request. */
typedef struct cordon_target_ref {
    size_t rule;
    size_t target;
} cordon_target_ref;

typedef struct cordon_target {
    const char* text;    /* In the policy language, with variables expanded. */
    const char* root;    /* Of a path: the text before the first wildcard. Otherwise empty. */
    const char* pattern; /* Of a path: the rest. Empty when `root` is the whole path. */
    /* Of a grant: the guard targets that it lies inside. Every other guard closes it. */
    const cordon_target_ref* opens;
    size_t open_count;
} cordon_target;

/* Effects and actions are the language's own words, so that a backend can tell a kind of rule that
 * it does not know. Besides `allow`, `deny`, `guard` and `ask`, `effect` may be:
 *   "limit"    action "time", "memory" or "processes"; `value` is milliseconds, bytes or a count
 *   "secret"   action "connect"; those hosts must be reached through the gateway
 *   "default"  action "deny"; whatever no rule grants must be refused */
typedef struct cordon_rule {
    const char* effect;
    const char* action;
    const cordon_target* targets;
    size_t target_count;
    const cordon_target* except;
    size_t except_count;
    uint64_t value;
    const char* layer; /* "organisation", "builtin", "user", "project" or "command line" */
    int is_standard;   /* From a standard module. */
} cordon_rule;

typedef struct cordon_request {
    size_t size;
    const cordon_rule* rules;
    size_t rule_count;
    const char* workspace;
    const char* temp_dir; /* $TMP. It exists only after `prepare_temp`. */
    /* Nonzero when `temp_dir` must be the host's folder, not a substitute of the backend's own. */
    int temp_is_shared;
    const char* session_dir; /* Private to the runs of one session; empty outside a session. */
    const char* state_dir;   /* Private to this user, and lost at a restart. It exists at launch. */
    const char* const* git_dirs; /* $GIT. Like the next two, it ends with a null pointer. */
    const char* const* argv;
    const char* const* environment; /* NAME=VALUE. The command gets these and no others. */
    const char* working_dir;
    int wants_all_refusals; /* Report refused reads too, even at some cost. */
} cordon_request;

/* ---- Host services ---- */

typedef intptr_t cordon_socket; /* A descriptor or SOCKET; -1 for none. */

enum { CORDON_DENY = 0, CORDON_ASK = 1, CORDON_ALLOW = 2 };

enum {
    CORDON_CONNECTED = 0, /* Or still dialling, when the patience ran out. */
    CORDON_REFUSED_BY_POLICY = 1,
    CORDON_REFUSED_BY_SERVER = 2,
    CORDON_UNREACHABLE = 3
};

/* Called once, on any thread. For CORDON_CONNECTED, returns the gateway's end of a stream to the
 * command, which the gateway then owns. Otherwise returns -1. */
typedef cordon_socket (*cordon_connect_done)(void* user, int result);

/* Every function may be called from any thread, until the process is released. Those marked
 * "launch" are for launch and later. Each takes `context` first. */
typedef struct cordon_host {
    size_t size;
    void* context;
    /* The full path of a program that the command cannot change, or null. A bare name is looked
     * for on PATH. */
    const char* (*find_program)(void* context, const char* name);
    /* A string from this backend's table in config.toml, or null. */
    const char* (*setting)(void* context, const char* key);
    /* `target` is a resolved path, `host:port`, a port or a name. */
    int (*decide)(void* context, const char* action, const char* target);
    /* Launch. Records a refused access; the host works out the rule and the fix. The action
     * "processes", with an empty target, says that `limit processes` was hit. */
    void (*report_refusal)(void* context, const char* action, const char* target);
    /* Launch. Creates `temp_dir`. Returns zero on success. */
    int (*prepare_temp)(void* context);
    /* Launch. Has the gateway judge and dial an address (16 bytes, IPv4 as mapped IPv6) that the
     * command connected to. `done` is called within `patience_ms`. */
    void (*connect)(void* context, const uint8_t* address, uint16_t port, uint32_t patience_ms,
                    cordon_connect_done done, void* user);
    /* Launch. Hands over two streams, to be joined without any check. */
    void (*relay)(void* context, cordon_socket inside, cordon_socket outside);
    /* Launch. Hands over a datagram socket on which the command's DNS queries arrive. */
    void (*serve_dns)(void* context, cordon_socket socket);
    /* Launch. Starts the HTTP and SOCKS5 proxy on the host's loopback. Returns its port, or zero,
     * and sets `variables` to the null-terminated NAME=VALUE list that points a command at it. */
    uint16_t (*open_proxy)(void* context, const char* const** variables);
    /* During `wait`. Hands over a stream. Whenever it may be readable, `ready` is called on the
     * gateway's thread, where `connect` is quickest. It must not block. The calls end when one
     * returns zero, and before the process is released. Returns zero on success. */
    int (*watch)(void* context, cordon_socket socket, int (*ready)(void* user), void* user);
} cordon_host;

/* ---- The backend ---- */

enum { CORDON_NONE = 0, CORDON_PARTIAL = 1, CORDON_STRICTER = 2, CORDON_EXACT = 3 };

/* Valid for one call. */
typedef struct cordon_reply {
    size_t size;
    void* context;
    /* Why the call fails, and what would fix that (which may be empty). */
    void (*fail)(void* context, const char* cause, const char* fix);
    /* Appends text: from `probe`, what the backend can do here; from `describe`, the plan; from
     * `wait`, a line for the user about how the run ended. */
    void (*write)(void* context, const char* text);
    /* From `compile`. A rule that gets no verdict has CORDON_NONE. */
    void (*verdict)(void* context, size_t rule, int verdict, const char* note);
} cordon_reply;

enum {
    CORDON_EXITED = 0,        /* `code` is the exit status. */
    CORDON_SIGNALLED = 1,     /* `code` is the signal. */
    CORDON_STOPPED = 2,       /* `code` is the signal. `wait` will be called again. */
    CORDON_OUT_OF_MEMORY = 3, /* Ended by `limit memory`. */
    CORDON_FAILED = 4         /* The sandbox itself failed; `fail` says how. */
};

typedef struct cordon_outcome {
    int kind;
    int code;
} cordon_outcome;

typedef struct cordon_plan cordon_plan;
typedef struct cordon_process cordon_process;

typedef struct cordon_backend {
    size_t size;
    uint32_t abi_version;

    /* Returns nonzero if the backend can run here. It is called before each launch, so unless
     * `thorough` is set it should cost next to nothing and leave the rest to `launch`. */
    int (*probe)(const cordon_host* host, int thorough, const cordon_reply* reply);

    /* May be null. Called on another thread while the policy is still being read, when a launch is
     * likely, and never during another call. It may start helpers that do nothing until `launch`.
     */
    void (*warm_up)(void);

    /* Works on any system and changes nothing. Returns null on failure. */
    cordon_plan* (*compile)(const cordon_request* request, const cordon_host* host,
                            const cordon_reply* reply);
    void (*describe)(const cordon_plan* plan, const cordon_reply* reply);
    void (*release_plan)(cordon_plan* plan);

    /* Starts the command on the caller's standard streams. Returns null only if the command has not
     * started and never will, so that the host may try another backend. All signals but those of a
     * crash are blocked during the call; `blocked_signals` has bit N-1 set for each that the
     * command should block. */
    cordon_process* (*launch)(cordon_plan* plan, uint64_t blocked_signals,
                              const cordon_reply* reply);
    /* May be called from another thread during `wait`. Signal 9 ends every process of the run. */
    void (*signal)(cordon_process* process, int signal);
    /* Holds every process of the run still, or lets them go on, while a person is asked at the
     * terminal. Returns zero if it cannot. May be null, and may be called during `wait`. */
    int (*pause)(cordon_process* process, int paused);
    /* Unless the command merely stopped, no process of the run is left when this returns. */
    cordon_outcome (*wait)(cordon_process* process, const cordon_reply* reply);
    /* Ends whatever still runs. */
    void (*release_process)(cordon_process* process);
} cordon_backend;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
