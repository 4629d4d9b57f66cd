"""`auth/gpg` signs through the user's agent, and shows no key."""

import pytest

MODULE = "use auth/gpg"
SIGN = "git commit -qS --allow-empty -m signed"


@pytest.fixture
def signer(user_box):
    user_box.sh("gpg -q --batch --passphrase '' --quick-gen-key 'T <t@example.test>' ed25519")
    user_box.sh("gpgconf --kill all")
    yield user_box
    user_box.sh("gpgconf --kill all")


@pytest.mark.parametrize("flags", [[], ["--session", "s"]])
def test_a_commit_is_signed_and_verified(signer, flags):
    assert signer.fixes(signer.run(SIGN, flags=flags)) == [MODULE]
    assert signer.quietly(f"{SIGN} && git log -1 --format=%G?", MODULE, flags=flags) == "G\n"
    assert signer.sh("git log -1 --format='%G? %s'") == "G signed\n"


@pytest.mark.parametrize(
    "line",
    [
        "gpg --batch --export-secret-keys | grep -q .",
        "cat ~/.gnupg/private-keys-v1.d/*.key",
        "gpg-connect-agent -S ~/.gnupg/S.gpg-agent 'keyinfo --list' /bye | grep KEYINFO",
    ],
)
def test_no_key_comes_out(signer, line):
    signer.refuses(line + " > /dev/null", MODULE)


def test_no_agent_is_started_from_a_home_that_the_command_can_write(plain):
    said = plain.does_not_start(MODULE, env={"GNUPGHOME": str(plain.work / "gnupg")})
    assert "whose settings the command can change" in said
