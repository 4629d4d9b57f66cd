#include "linux/warden/process/system_v.hpp"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>

namespace cordon::sandbox {

std::optional<Reply> SystemV::serve(const Call& call) {
    const int id = call.integer(0);
    switch (call.number()) {
    case SYS_shmget: return get(Kind::memory, call);
    case SYS_semget: return get(Kind::semaphores, call);
    case SYS_msgget: return get(Kind::queue, call);
    case SYS_shmctl: return control(Kind::memory, id, call.integer(1));
    case SYS_semctl: return control(Kind::semaphores, id, call.integer(2));
    case SYS_msgctl: return control(Kind::queue, id, call.integer(1));
    case SYS_shmat: return use(Kind::memory, id);
    case SYS_semop:
    case SYS_semtimedop: return use(Kind::semaphores, id).interruptible();
    case SYS_msgsnd:
    case SYS_msgrcv: return use(Kind::queue, id).interruptible();
    default: return std::nullopt;
    }
}

Reply SystemV::get(Kind kind, const Call& call) {
    const key_t key = call.integer(0);
    const int flags = call.integer(kind == Kind::queue ? 1 : 2);
    const auto objects = objects_.lock();
    Objects& own = (*objects)[kind];
    if (const auto known = own.by_key.find(key); known != own.by_key.end()) {
        const bool must_be_new = (flags & IPC_CREAT) != 0 && (flags & IPC_EXCL) != 0;
        return must_be_new ? Reply::failure(EEXIST) : Reply::of(known->second);
    }
    if (key != IPC_PRIVATE && (flags & IPC_CREAT) == 0) return Reply::failure(ENOENT);
    const int id = kind == Kind::memory       ? ::shmget(IPC_PRIVATE, call.argument(1), flags)
                   : kind == Kind::semaphores ? ::semget(IPC_PRIVATE, call.integer(1), flags)
                                              : ::msgget(IPC_PRIVATE, flags);
    or_fail(id);
    own.all.insert(id);
    if (key != IPC_PRIVATE) own.by_key[key] = id;
    return Reply::of(id);
}

Reply SystemV::use(Kind kind, int id) {
    if ((*objects_.lock())[kind].all.contains(id)) return Reply::proceed();
    // Memory that has been removed can be attached for as long as anybody has it.
    shmid_ds status{};
    const bool is_still_ours = kind == Kind::memory && ::shmctl(id, IPC_STAT, &status) == 0 &&
                               status.shm_cpid == ::getpid();
    return is_still_ours ? Reply::proceed() : Reply::failure(EINVAL);
}

Reply SystemV::control(Kind kind, int id, int command) {
    // The others take the number for a place in the kernel's table of everybody's objects.
    const bool is_about_object =
        command == IPC_RMID || command == IPC_SET || command == IPC_STAT ||
        (kind == Kind::memory && (command == SHM_LOCK || command == SHM_UNLOCK)) ||
        (kind == Kind::semaphores && command >= GETPID && command <= SETALL);
    if (!is_about_object) return Reply::failure(EINVAL);
    if (command == IPC_RMID) {
        const auto objects = objects_.lock();
        Objects& own = (*objects)[kind];
        std::erase_if(own.by_key, [&](const auto& entry) { return entry.second == id; });
        if (own.all.erase(id) > 0) return Reply::of(remove(kind, id));
    }
    return use(kind, id);
}

int SystemV::remove(Kind kind, int id) {
    switch (kind) {
    case Kind::memory: return ::shmctl(id, IPC_RMID, nullptr);
    case Kind::semaphores: return ::semctl(id, 0, IPC_RMID);
    case Kind::queue: return ::msgctl(id, IPC_RMID, nullptr);
    }
    return -1;
}

void SystemV::remove_all() {
    for (const auto& [kind, own] : std::exchange(*objects_.lock(), {})) {
        for (const int id : own.all) remove(kind, id);
    }
}

} // namespace cordon::sandbox
