"""Runs a command as a container or an older kernel would: with some system calls refused."""

SOURCE = """#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char** argv) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    %s
    return seccomp_load(filter) || execvp(argv[1], argv + 1);
}"""


def refusing(call, error="EPERM", argument=None, flag=None):
    test = "0" if flag is None else f"1, SCMP_A{argument}(SCMP_CMP_MASKED_EQ, {flag}, {flag})"
    return f"seccomp_rule_add(filter, SCMP_ACT_ERRNO({error}), SCMP_SYS({call}), {test});"


NO_NAMESPACES = [refusing("clone", argument=0, flag="CLONE_NEWUSER"), refusing("unshare")]
# Linux before 5.19 lets a signal end a call that the broker is working on.
BEFORE_5_19 = [refusing("seccomp", "EINVAL", 1, 1 << 5), refusing("seccomp", "EINVAL", 1, 1 << 6)]


# As WSL has with mirrored networking.
ANOTHER_BROKER = [
    "seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(acct), 0); seccomp_load(filter);",
    "if (fork()) { int status; wait(&status); return WEXITSTATUS(status); }",
    "execvp(argv[1], argv + 1);",
]
NO_TCP_DIAG = [
    "seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPROTONOSUPPORT), SCMP_SYS(socket), 2,"
    " SCMP_A0(SCMP_CMP_EQ, 16), SCMP_A2(SCMP_CMP_EQ, 4));"
]


def wrapper(box, rules):
    """Returns a program that runs its arguments under `rules`."""
    box.write(box.out / "filter.c", SOURCE % "\n".join(rules))
    box.sh(f"cc -D_GNU_SOURCE {box.out}/filter.c -lseccomp -o {box.out}/filter")
    return box.out / "filter"


def under_filter(box, calls, command):
    return box.call([wrapper(box, [*NO_NAMESPACES, *map(refusing, calls)]), *command])
