"""An organisation's policy binds every run."""

import json
import os

import pytest
from support.lab import USER_ID, is_real_root

pytestmark = pytest.mark.skipif(not is_real_root(), reason="needs files that really belong to root")


def test_no_layer_flag_or_variable_reopens_a_deny(box, organisation):
    organisation("managed.cordon", "cordon 1\ndeny read ~/secret\n")
    organisation("managed.d/10-keys.cordon", "cordon 1\ndeny read **/*.key\n")
    box.write(box.home / "secret/f", "secret")
    box.write(box.out / "a.key", "secret")
    box.write(box.home / ".config/cordon/policy.cordon", "cordon 1\nallow read ~/secret\n")
    box.write("policy.cordon", "cordon 1\nuse danger-full-access\nallow read ~/secret\n")
    box.sh("cordon trust")
    result = box.refuses("cat ~/secret/f", "allow read ~/secret")
    assert "your organisation, at /etc/cordon/managed.cordon:2" in result.stderr
    box.refuses(f"cat {box.out}/a.key")
    assert "is cancelled by your organisation" in box.cordon("explain", "read", "~/secret/f").stdout
    assert "~/secret is cancelled by your organisation" in box.cordon("policy").stdout


def test_a_denied_home_covers_the_accounts_real_one(plain, lab, organisation):
    organisation("managed.cordon", "cordon 1\ndeny read ~/secret\n")
    secret = plain.write(lab.root / "account/secret", "secret")
    plain.refuses(f"cat {secret}", f"allow read {secret}")


def test_a_ceiling_on_hosts_holds_under_a_bypass(plain, organisation, web):
    organisation("managed.cordon", "cordon 1\ndeny connect * except ok.test\n")
    plain.configure(
        f'approver = "{plain.write(plain.out / "yes", "#!/bin/sh" + chr(10) + "echo yes", 0o755)}"\n'
    )
    result = plain.run(
        f"touch {plain.out}/free; curl -s http://ok.test/ http://no.test/", flags=["--bypass"]
    )
    assert result.stdout == "welcome\n" and (plain.out / "free").exists()
    organisation("managed.d/no.cordon", "cordon 1\ndeny bypass\n")
    assert "forbidden by /etc/cordon/managed.d/no.cordon:2" in plain.does_not_start(
        flags=["--bypass"]
    )


@pytest.mark.parametrize(
    "text, cause",
    [
        ("allow read /", "can only restrict"),
        ("guard read /x", "can only restrict"),
        ("use workspace-write", "can only restrict"),
        ("when macos { set A b }", "can only restrict"),
        ("deny read $HOME", "cannot depend on"),
        ("deny read / except $TOOLS", "cannot depend on"),
        ("dney read x", "unknown statement"),
        ("require version 99.0", "needs Cordon 99.0"),
        ("require backend seatbelt2", "requires the backend"),
        ("deny secret *", "denied by"),
        ("deny read ~/token", "organisation denies"),
    ],
)
def test_what_stops_every_run(plain, organisation, text, cause):
    organisation("managed.cordon", f"cordon 1\n{text}\n")
    plain.write(plain.home / "token", "dummy-value")
    assert cause in plain.does_not_start("secret T for a.test from file ~/token")


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda path: path.chmod(0o1666), "must belong to root"),
        (lambda path: os.chown(path, USER_ID, 0), "must belong to root"),
        (lambda path: path.parent.chmod(0o777), "must belong to root"),
        (lambda path: path.chmod(0o600), "cannot read"),
        (lambda path: path.parent.chmod(0o700), "cannot"),
        (lambda path: (path.unlink(), path.symlink_to("gone")), "cannot read"),
    ],
)
def test_a_file_that_cannot_be_relied_on_stops_every_run(plain, organisation, spoil, cause):
    path = organisation("managed.d/a.cordon", "cordon 1\n")
    plain.ok("true")
    spoil(path)
    assert cause in plain.does_not_start()


def test_a_users_own_plugin_or_toleration_gets_round_nothing(plain, organisation, plugins):
    organisation(
        "managed.cordon", "cordon 1\ndeny listen 22\nrequire backend landlock unconfined\n"
    )
    plain.configure(f'plugin-folders = ["{plugins}"]\n')
    assert "no backend `unconfined`" in plain.does_not_start(flags=["--backend", "unconfined"])
    assert "requires the backend" in plain.does_not_start(flags=["--backend", "bubblewrap"])
    assert plain.json("status")["chosen"] == "landlock"
    organisation(
        "config.toml",
        f'plugin-folders = ["{plugins}"]\n[backends.unconfined]\npartial-about = "listen"\n',
    )
    assert "deny listen 22" in plain.does_not_start(
        "tolerate partial on unconfined", flags=["--backend", "unconfined"]
    )


def test_the_organisation_fixes_the_audit_log(plain, organisation):
    organisation("config.toml", 'audit-log = "~/audit/log"\n')
    plain.configure('audit-log = ""\n')
    plain.run("echo forged >> ~/audit/log", "allow write ~")
    assert [json.loads(line)["event"] for line in (plain.home / "audit/log").open()] == [
        "run",
        "refusal",
        "outcome",
    ]


def test_a_signed_policy_from_a_server(plain, organisation, web, certificates):
    def publish(serial, statement, key="key.pem"):
        plain.write(plain.out / "p.cordon", f"\ufeff# serial: {serial}\r\ncordon 1\r\n{statement}")
        plain.sh(
            f"openssl pkeyutl -sign -rawin -inkey {key} -in p.cordon -out p.cordon.sig",
            cwd=plain.out,
        )
        for name in ("p.cordon", "p.cordon.sig"):
            (web / "www" / name).write_bytes((plain.out / name).read_bytes())

    def configure(extra):
        organisation(
            "config.toml",
            f'[policy-server]\nurl = "https://ok.test/p.cordon"\npublic-key = """{public}"""\n{extra}\n',
        )

    public = plain.sh(
        "for k in key other; do openssl genpkey -algorithm ed25519 -out $k.pem; done; openssl pkey -in key.pem -pubout",
        cwd=plain.out,
    )
    plain.env["SSL_CERT_FILE"] = str(certificates / "ca.pem")
    configure("")
    assert "404" in plain.does_not_start()
    publish(2, "", key="other.pem")
    assert "signature does not match" in plain.does_not_start()
    publish(2, "deny write a")
    assert "https://ok.test/p.cordon:3" in plain.run("touch a").stderr
    fetched = (web / "access.log").read_text()
    assert plain.run("touch a").returncode == 1 and (web / "access.log").read_text() == fetched

    publish(1, "")
    configure("refresh-minutes = 0")
    assert plain.run("touch a").returncode == 1
    configure("require-fresh = true")
    assert "serial number" in plain.does_not_start()
    publish(3, "# expires: 2001-01-01")
    assert "is past" in plain.does_not_start()
    publish(3, "# expires: 2999-31-01")
    assert "malformed" in plain.does_not_start()
    publish(3, "# expires: 2999-01-01")
    plain.ok("touch a")

    (web / "www/p.cordon").unlink()
    assert "404" in plain.does_not_start()
    configure("")
    plain.ok("true")
    configure("minimum-serial = 4")
    plain.does_not_start()
    configure("")
    kept = next((plain.home / ".local/state/cordon/served").iterdir())
    kept.write_bytes(kept.read_bytes() + b"# edited\n")
    assert "404" in plain.does_not_start()


def test_the_organisation_shortens_undo_or_turns_it_off(plain, organisation):
    plain.configure("[undo]\nenabled = true\ndays = 30\n")
    organisation("config.toml", "[undo]\ndays = 1\n")
    plain.ok("touch one")
    plain.ok("touch two")
    plain.sh("touch -d '2 days ago' ~/.local/state/cordon/undo/*/1/journal")
    assert [step["added"] for step in plain.json("changes")["steps"]] == [["two"]]
    organisation("config.toml", "[undo]\nenabled = false\n")
    plain.ok("rm README")
    assert plain.json("changes")["steps"] == []
