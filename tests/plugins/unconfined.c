/* A backend in plain C that confines nothing, for the tests. Its settings choose its faults:
 *
 * - `silent-about = ACTION` gives no verdict for that action, and `partial-about` gives `partial`.
 * - `proxy = "yes"` points the command at the gateway's proxy.
 * - `crash = CALL` dies in that call. */
#define _POSIX_C_SOURCE 200809L

#include <cordon/plugin/abi.h>

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#ifndef CLAIMED_ABI
#define CLAIMED_ABI CORDON_ABI_VERSION
#endif

struct cordon_plan {
    const cordon_request* request;
    const cordon_host* host;
};

struct cordon_process {
    pid_t pid;
};

static int is_set_to(const cordon_host* host, const char* key, const char* value) {
    const char* setting = host->setting(host->context, key);
    return setting != NULL && strcmp(setting, value) == 0;
}

static void crash_if_asked(const cordon_host* host, const char* call) {
    static const char constant[] = "read-only";
    if (is_set_to(host, "crash", call)) *(volatile char*)constant = 0;
}

static int probe(const cordon_host* host, int thorough, const cordon_reply* reply) {
    (void)thorough;
    crash_if_asked(host, "probe");
    reply->write(reply->context, "confines nothing");
    return 1;
}

static cordon_plan* compile(const cordon_request* request, const cordon_host* host,
                            const cordon_reply* reply) {
    static cordon_plan plan;
    crash_if_asked(host, "compile");
    for (size_t i = 0; i < request->rule_count; ++i) {
        const char* action = request->rules[i].action;
        if (is_set_to(host, "silent-about", action)) continue;
        reply->verdict(reply->context, i,
                       is_set_to(host, "partial-about", action) ? CORDON_PARTIAL : CORDON_EXACT,
                       "so it says");
    }
    plan.request = request;
    plan.host = host;
    return &plan;
}

static void describe(const cordon_plan* plan, const cordon_reply* reply) {
    reply->write(reply->context, plan->request->workspace);
}

static void release_plan(cordon_plan* plan) { plan->request = NULL; }

static cordon_process* launch(cordon_plan* plan, uint64_t blocked_signals,
                              const cordon_reply* reply) {
    static cordon_process process;
    enum { most_variables = 511 };
    const cordon_host* host = plan->host;
    const char* environment[most_variables + 1] = {NULL};
    const char* const* proxy = NULL;
    size_t count = 0;
    (void)blocked_signals;
    if (is_set_to(host, "crash", "launch")) abort();
    host->prepare_temp(host->context);
    if (is_set_to(host, "proxy", "yes")) host->open_proxy(host->context, &proxy);
    while (proxy != NULL && *proxy != NULL) environment[count++] = *proxy++;
    for (const char* const* variable = plan->request->environment;
         *variable != NULL && count < most_variables;)
        environment[count++] = *variable++;

    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error = posix_spawnp(&process.pid, plan->request->argv[0], NULL, &attributes,
                                   (char* const*)plan->request->argv, (char* const*)environment);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) reply->fail(reply->context, strerror(error), "");
    return error == 0 ? &process : NULL;
}

static void send_signal(cordon_process* process, int number) { kill(process->pid, number); }

static cordon_outcome wait_for(cordon_process* process, const cordon_reply* reply) {
    int status = 0;
    (void)reply;
    waitpid(process->pid, &status, 0);
    const cordon_outcome outcome = {WIFEXITED(status) ? CORDON_EXITED : CORDON_SIGNALLED,
                                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)};
    return outcome;
}

static void release_process(cordon_process* process) { process->pid = 0; }

CORDON_EXPORT const cordon_backend cordon_backend_v1 = {sizeof(cordon_backend),
                                                        CLAIMED_ABI,
                                                        probe,
                                                        NULL,
                                                        compile,
                                                        describe,
                                                        release_plan,
                                                        launch,
                                                        send_signal,
                                                        NULL,
                                                        wait_for,
                                                        release_process,
                                                        NULL};
