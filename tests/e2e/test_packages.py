"""The Debian package, and the header-only library in other projects."""

import shutil
import subprocess

import pytest
from conftest import BUILD, SOURCE


def test_the_debian_package_runs_a_confined_command(user_box):
    made = subprocess.run(
        [SOURCE / "scripts/package", BUILD, user_box.out], check=True, stdout=subprocess.PIPE
    )
    package = made.stdout.decode().strip()
    assert "libssl" in user_box.sh(f"dpkg-deb --field {package} Depends")
    user_box.sh(f"dpkg-deb --extract {package} {user_box.root}/unpacked")
    assert (user_box.root / "unpacked/usr/lib/cordon/landlock.so").exists()
    profile = (user_box.root / "unpacked/usr/lib/cordon/cordon.apparmor").read_text()
    confined_program = profile.split("profile cordon /")[1].split()[0]
    assert (user_box.root / "unpacked" / confined_program).exists()
    assert "apparmor_parser" in user_box.sh(f"dpkg-deb --info {package} postinst")
    user_box.program = str(user_box.root / "unpacked/usr/bin/cordon")
    user_box.ok("echo x > a && git add -A && git commit -qm a")
    assert "refused write ~/.profile" in user_box.refuses("touch ~/.profile").stderr


@pytest.mark.parametrize(
    "way, build",
    [
        ("pkg-config", "meson setup b -Ddebug=false --pkg-config-path $P/share/pkgconfig"),
        ("subproject", "meson setup b -Ddebug=false --force-fallback-for cordon"),
        ("cmake", "cmake -B b -G Ninja -DCMAKE_PREFIX_PATH=$P"),
    ],
)
def test_another_project_uses_the_library(plain, way, build):
    plain.sh(f"cp {plain.prefix}/share/doc/cordon/examples/library/* .")
    if way == "subproject":
        ignored = shutil.ignore_patterns(".git", "build", "build-*")
        shutil.copytree(SOURCE, plain.work / "subprojects/cordon", ignore=ignored)
    plain.sh(f"P={plain.prefix}; {build} && ninja -C b")
    assert not list(plain.work.glob("b/**/*.so"))
    policy = "cordon 1\ndeny read .env\nallow connect a.test, b.test:22\n"
    assert plain.sh("b/list-grants", input=policy) == "connect a.test\nconnect b.test:22\n"
    assert "did you mean `read`" in plain.call(["b/list-grants"], "cordon 1\nallow raed .\n").stderr


@pytest.mark.parametrize(
    "compiler, missing",
    [("./old", "needs GCC 16"), ("./absent", "has no C++ compiler")],
)
def test_setup_says_at_once_that_the_compiler_will_not_do(plain, compiler, missing):
    plain.write("old", "#!/bin/sh\necho '#define __GNUC__ 11'\n", 0o755)
    for name in ["setup", "packages.sh"]:
        plain.write(f"scripts/{name}", (SOURCE / "scripts" / name).read_text(), 0o755)
    result = plain.call(["scripts/setup"], env={"CXX": compiler})
    assert result.returncode == 1 and missing in result.stderr, result
