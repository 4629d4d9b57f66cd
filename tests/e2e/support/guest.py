"""Runs some of these tests under another kernel, in QEMU, with no network device.

The guest sees a folder of the host's as its root, and its changes are thrown away. /srv is a new ext4
disk that can ignore case, and the cgroups are version 2.
"""

import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MODULES = "virtio_pci virtio_blk 9pnet_virtio 9p overlay crc32c_generic ext4 veth".split()
MACHINES = {
    "x86_64": ("ttyS0", ["-cpu", "max"]),
    "aarch64": ("ttyAMA0", ["-machine", "virt", "-cpu", "cortex-a72"]),
}
PASSED = "the guest's tests passed"

FIRST_STAGE = """#!/busybox sh
for module in /modules/*; do /busybox insmod $module; done
/busybox mkdir -p /given /changes /root
/busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=262144 given /given
/busybox mount -t tmpfs none /changes
/busybox mkdir /changes/files /changes/work
/busybox mount -t overlay -o lowerdir=/given,upperdir=/changes/files,workdir=/changes/work none /root
/busybox cp /second-stage /root
exec /busybox switch_root /root /bin/sh /second-stage
"""
SECOND_STAGE = """export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root
at() { mkdir -p $2 && mount -t $1 ${3:-none} $2; }
at proc /proc; at sysfs /sys; at cgroup2 /sys/fs/cgroup; at devtmpfs /dev
at devpts /dev/pts; at tmpfs /dev/shm; at tmpfs /tmp; at ext4 /srv /dev/vda
ln -s /proc/self/fd /dev/fd; ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
uname -rm
(%s) < /dev/null && echo "%s"
echo o > /proc/sysrq-trigger; while :; do :; done
"""
# What depends most on the kernel. Emulation is slow, so the tests that need root as well are left out.
TESTS = {
    "test_in_a_guest": "not (landlock and limit)",
    "test_differential": "live_operations and 99",
    "test_signals": "landlock and (itself or interrupts_a_slow_call and accept)",
    "test_datagrams": "namespaces and 99 and talk",
}


def pack_first_stage(folder, kernel, version, root, job):
    stage = folder / "stage"
    (stage / "modules").mkdir(parents=True)
    shutil.copy(root / "bin/busybox", stage)
    listing = subprocess.check_output(
        ["/sbin/modprobe", "-d", kernel, "-S", version, "--show-depends", "-a", *MODULES],
        text=True,
        stderr=subprocess.DEVNULL,
    )
    needed = [line.split()[1] for line in listing.splitlines() if line.startswith("insmod")]
    for number, module in enumerate(dict.fromkeys(needed)):
        (stage / f"modules/{number:03}.ko").write_bytes(
            subprocess.check_output(["xz", "-dcf", module])
        )
    (stage / "init").write_text(FIRST_STAGE)
    (stage / "init").chmod(0o755)
    (stage / "second-stage").write_text(SECOND_STAGE % (job, PASSED))
    subprocess.run(
        "find . | cpio --quiet -o -H newc > ../initrd", shell=True, cwd=stage, check=True
    )


def job_for(source, prefix):
    chosen = " or ".join(f"({name} and ({only}))" if only else name for name, only in TESTS.items())
    files = [f"tests/e2e/{name}.py" for name in TESTS]
    variables = [f"CORDON_PREFIX={prefix}", "CORDON_GUEST=/srv", "CORDON_DIFFERENTIAL_POLICIES=1"]
    pytest = [
        "python3",
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "--color=no",
        "--durations=5",
        "-k",
        chosen,
        *files,
    ]
    return f"cd {shlex.quote(str(source))} && {shlex.join(['env', *variables, *pytest])}"


def start(folder, kernel, job, machine="x86_64", root=Path("/")):
    """`kernel` holds an unpacked linux-image package. What the guest prints goes to `folder`/console."""
    (image,) = kernel.glob("boot/vmlinuz-*")
    pack_first_stage(folder, kernel, image.name.removeprefix("vmlinuz-"), root, job)
    subprocess.run(
        ["/sbin/mkfs.ext4", "-q", "-O", "casefold", folder / "disk", "1G"],
        check=True,
        capture_output=True,
    )
    console, options = MACHINES[machine]
    # One thread serves both processors. With two, a kernel that patches its own code can crash.
    return subprocess.Popen(
        [
            f"qemu-system-{machine}",
            *options,
            "-accel",
            "tcg,thread=single",
            "-smp",
            "2",
            "-m",
            "2G",
            "-nic",
            "none",
        ]
        + ["-display", "none", "-serial", f"file:{folder}/console", "-no-reboot"]
        + [
            "-kernel",
            image,
            "-initrd",
            folder / "initrd",
            "-append",
            f"console={console} quiet loglevel=1 panic=-1 mitigations=off",
        ]
        + ["-drive", f"file={folder}/disk,format=raw,if=virtio"]
        + [
            "-virtfs",
            f"local,path={root},mount_tag=given,security_model=none,readonly=on,multidevs=remap",
        ],
        stdin=subprocess.DEVNULL,
    )


def main(machine, root, source, prefix):
    """For a root of another architecture, which holds its own kernel."""
    with tempfile.TemporaryDirectory() as folder:
        start(Path(folder), Path(root), job_for(source, prefix), machine, Path(root)).wait()
        console = Path(folder, "console").read_text(errors="replace")
    print(console)
    return 0 if PASSED in console else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
