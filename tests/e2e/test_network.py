"""Host rules hold for every client, with no set-up."""

import hashlib
import json
import os
import shutil
import socket
import time

import pytest
from support import lab as addresses
from support import servers
from support.box import PYTHON, wait_until

CURL = "curl -sS --noproxy '*' -m 5"


def requests_to(web):
    return (web / "access.log").read_text().splitlines()


def test_by_default_nothing_leaves_and_nothing_is_looked_up(box, web, resolver):
    for url in (
        "http://ok.test/",
        f"http://{addresses.SERVER}/",
        "http://listed.test/",
        f"http://[{addresses.SERVER_V6}]/",
    ):
        result = box.run(f"{CURL} {url}", timeout=2)
        assert result.returncode == 7 and "fix: allow connect" in result.stderr, result
    assert not requests_to(web) and not resolver.asked
    assert box.sh(f"{CURL} http://ok.test/") == "welcome\n"


@pytest.mark.parametrize("abi", [1, 4, 99])
def test_an_allowed_host_is_reached_and_no_other(box, web, resolver, certificates, abi):
    box.cap_landlock(abi)
    box.env["SSL_CERT_FILE"] = box.env["CURL_CA_BUNDLE"] = str(certificates / "ca.pem")
    rule = "allow connect ok.test listed.test six.test"
    assert (
        box.ok(
            f"{CURL} http://ok.test/ https://OK.test./ https://listed.test/ http://six.test/", rule
        )
        == "welcome\n" * 4
    )
    result = box.run(f"{CURL} https://no.test/", rule, flags=["--report", box.out / "report"])
    assert "refused connect no.test:443" in result.stderr
    assert json.loads((box.out / "report").read_text())["fix"] == "allow connect no.test"
    assert len(requests_to(web)) == 4 and "no.test" not in resolver.asked


def test_node_java_pip_and_npm_need_no_set_up(user_box, web):
    box, rule = user_box, "allow connect ok.test"
    assert (
        box.ok(
            ["node", "-e", "fetch('http://ok.test/').then(r => r.text()).then(console.log)"], rule
        )
        == "welcome\n\n"
    )
    assert box.run(["node", "-e", "fetch('http://no.test/')"], rule).returncode == 1
    box.write(
        "A.java",
        'class A { public static void main(String[] a) throws Exception { new java.net.URL("http://ok.test/").openStream().transferTo(System.out); } }',
    )
    assert box.ok("java A.java", rule) == "welcome\n"

    box.write("package/package.json", '{"name": "dep", "version": "1.0.0"}')
    box.make_wheel()
    box.sh("tar czf dep.tgz package")
    for name in ("dep.tgz", "dep-1-py3-none-any.whl"):
        shutil.move(box.work / name, web / "www")
    box.ok(
        "npm install --no-audit http://ok.test/dep.tgz && python3 -m pip install -q --no-index -t lib http://ok.test/dep-1-py3-none-any.whl",
        rule,
    )
    assert (box.work / "node_modules/dep").exists() and (box.work / "lib/dep-1.dist-info").exists()


def test_git_over_ssh(user_box, lab, resolver):
    box = user_box
    with servers.sshd(lab, box, 2222):
        box.sh("cp ~/.ssh/id_ed25519 key && cp ~/.ssh/known_hosts hosts")
        line = f"GIT_SSH_COMMAND='ssh -i key -o UserKnownHostsFile=hosts' git ls-remote ssh://git.test:2222{box.work}"
        assert "refs/heads/main" in box.ok(line, "allow connect git.test:2222")
        assert "fix: allow connect git.test:2222" in box.run(line, "allow connect git.test").stderr
        result = box.run("ssh -p 2222 git.test true", "allow connect git.test:2222")
        assert "known_hosts is hidden; `use auth/ssh`" in result.stderr


def test_one_service_on_the_hosts_loopback(box, serve):
    allowed, other = serve(local=True), serve(local=True)
    rule = f"allow connect localhost:{allowed.port} *:*"
    assert (
        box.ok(f"nc 127.0.0.1 {allowed.port} && nc localhost {allowed.port}", rule) == "hello\n" * 2
    )
    for host in (
        "127.0.0.1",
        "127.0.0.2",
        "0.0.0.0",
        "::ffff:127.0.0.1",
        "2130706433",
        "rebound.test",
        "self.test",
        addresses.OWN_ADDRESS,
    ):
        code = f"import socket; print(socket.create_connection(('{host}', {other.port})).recv(9))"
        before = other.connections
        result = box.run([PYTHON, "-c", code], rule)
        assert "cordon: refused connect" in result.stderr and other.connections == before, result
        assert box.call([PYTHON, "-c", code]).stdout == "b'hello\\n'\n"


def test_psql_reaches_postgres(user_box):
    with servers.postgres(user_box, 5433):
        line = "psql -h localhost -p 5433 -U tester postgres -Atc 'select 6 * 7'"
        assert user_box.ok(line, "allow connect localhost:5433") == "42\n"
        assert "fix: allow connect localhost:5433" in user_box.refuses(line).stderr


def test_a_private_address_needs_its_full_name(box, web):
    assert (
        "private"
        in box.refuses(f"{CURL} http://intranet.ok.test/", "allow connect *.ok.test").stderr
    )
    assert (
        box.ok(f"{CURL} http://intranet.ok.test/", "allow connect intranet.ok.test") == "welcome\n"
    )
    assert box.ok(f"{CURL} http://{addresses.PRIVATE_SERVER}/", "allow connect lan") == "welcome\n"
    box.refuses(f"{CURL} http://ok.test/", "allow connect *", f"deny connect {addresses.SERVER}")


def test_a_refused_name_inside_an_allowed_connection_is_refused(box, web):
    for line in [
        f"{CURL} -H 'Host: no.test' http://ok.test/x",
        f"{CURL} -k --connect-to ::ok.test: https://no.test/x",
        f"{CURL} http://ok.test/ --next -H 'Host: no.test' http://ok.test/x",
    ]:
        assert "refused connect no.test" in box.run(line, "allow connect ok.test").stderr
    assert requests_to(web) == ["ok.test /"]


def test_udp_raw_and_fast_open_never_leave(box, lab, serve):
    with lab.among_servers():
        far = socket.socket(type=socket.SOCK_DGRAM)
    near = socket.socket(type=socket.SOCK_DGRAM)
    for receiver in (far, near):
        receiver.bind(("0.0.0.0", 5353))
        receiver.setblocking(False)
    server = serve()
    code = f"""import contextlib, socket
for host in ("{addresses.SERVER}", "127.0.0.1"):
    with contextlib.suppress(OSError): socket.socket(type=socket.SOCK_DGRAM).sendmsg([b"x"], [], 0, (host, 5353))
with contextlib.suppress(OSError): socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("{addresses.SERVER}", {server.port}))
with contextlib.suppress(OSError): print(socket.socket(type=socket.SOCK_RAW, proto=1))"""
    assert box.python(code, "allow connect *:5353 localhost:5353") == ""
    time.sleep(0.05)
    for receiver in (far, near):
        with pytest.raises(BlockingIOError):
            receiver.recv(1)
    assert server.connections == 0
    box.call([PYTHON, "-c", code])
    assert far.recv(1) == near.recv(1) == b"x"
    far.close(), near.close()


def test_a_server_inside_is_reached_from_outside_only_if_published(box):
    line = "python3 -um http.server 8123 > log 2>&1 & until curl -so /dev/null localhost:8123; do :; done"
    for rule, is_reached in (("allow listen 8123", True), ("allow listen 1", False)):
        process = box.paused(line, "", rule)
        assert (
            box.call(["curl", "-s", "-m", "0.3", "localhost:8123/README"]).stdout == "hello\n"
        ) == is_reached
        assert process.communicate("\n") == ("", "")


def test_a_published_server_stays_off_the_network(box, lab):
    process = box.paused(
        "nc -lk 0.0.0.0 8124 & until nc -z localhost 8124; do sleep .02; done",
        "",
        "allow listen 8124",
    )
    with lab.among_servers(), socket.socket() as remote:
        assert remote.connect_ex((addresses.OWN_ADDRESS, 8124)) != 0
    socket.create_connection(("127.0.0.1", 8124)).close()
    process.communicate("\n")


@pytest.mark.parametrize("abi", [1, 6, 99])
def test_unix_sockets_are_closed_unless_granted_or_made_inside(box, abi):
    box.cap_landlock(abi)
    abstract = f"cordon-{os.getpid()}"
    paths = [box.out / "granted", box.out / "other", box.work / "in-workspace"]
    daemons = [
        servers.Server(name, family=socket.AF_UNIX) for name in [*map(str, paths), "\0" + abstract]
    ]
    datagrams = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    datagrams.bind(str(box.work / "log"))
    datagrams.setblocking(False)
    for path in [*paths, box.work / "log"]:
        box.own(path)
    rules = (f"allow socket {paths[0]}", f"allow read {box.out}")
    assert box.ok(f"nc -U {paths[0]}", *rules) == "hello\n"
    for target in (paths[1], paths[2], f"@{abstract}"):
        assert box.run(f"nc -U {target}", *rules).returncode == 1
    assert box.run("ln in-workspace $TMPDIR/s && nc -U $TMPDIR/s").returncode == 1
    send = "from socket import *; socketpair(AF_UNIX, SOCK_DGRAM)[0].sendmsg([b'x'], [], 0, 'log')"
    box.run([PYTHON, "-c", send])
    assert [daemon.connections for daemon in daemons] == [1, 0, 0, 0]
    with pytest.raises(BlockingIOError):
        datagrams.recv(1)
    assert box.sh(
        f'nc -U {paths[2]}; nc -U @{abstract}; python3 -c "{send}"'
    ) == "hello\n" * 2 and datagrams.recv(1)

    inside = """from socket import *
for name in ("own", "\\0own"):
    server = socket(AF_UNIX); server.bind(name); server.listen(); socket(AF_UNIX).connect(name); print(repr(server.getsockname()))"""
    assert box.python(inside) == "'own'\nb'\\x00own'\n"
    for daemon in daemons:
        daemon.close()


def test_a_granted_socket_may_appear_during_the_run(box):
    process = box.paused("", f"nc -U {box.out}/late", f"allow socket {box.out}/late")
    daemon = servers.Server(str(box.out / "late"), family=socket.AF_UNIX)
    box.own(box.out / "late")
    assert process.communicate("\n")[0] == "hello\n"
    daemon.close()


def test_a_dns_failure_a_dead_server_and_a_refusal_differ(box, resolver):
    results = [
        box.run(f"{CURL} http://{host}:81/", "allow connect ok.test:81 gone.test:81")
        for host in ("gone.test", "ok.test", "no.test")
    ]
    assert results[0].returncode == 6 and "DNS does not know" in results[0].stderr
    assert "does not answer" in results[1].stderr and "cordon: refused" not in results[1].stderr
    assert "cordon: refused" in results[2].stderr


def test_editing_the_policy_or_killing_cordon_lets_nothing_out(box, web):
    box.write("p.cordon", "cordon 1\nuse workspace-write\nallow connect ok.test\n")
    line = f"while :; do {CURL} http://no.test/ http://{addresses.OTHER_SERVER}/; echo round; done 2> /dev/null"
    process = box.start(box.argv(line, flags=["--policy", "p.cordon"]))
    for text in ("cordon 1\nuse danger-full-access\n", "garbage"):
        process.stdout.readline()
        box.write("p.cordon", text)
        process.stdout.readline()
    process.kill()
    process.communicate()
    assert not requests_to(web)


def digest_of_upload(connection):
    digest = hashlib.sha256()
    time.sleep(0.2)
    while part := connection.recv(1 << 16):
        digest.update(part)
    connection.sendall(digest.hexdigest().encode())


def test_half_closes_and_slow_readers_lose_no_bytes(user_box, serve):
    box, data = user_box, os.urandom(30 << 20)
    box.write("data", b"\0" + data)
    expected = hashlib.sha256(b"\0" + data).hexdigest()
    uploads, downloads = serve(digest_of_upload), serve(
        lambda connection: connection.sendall(b"\0" + data)
    )
    assert box.ok(f"nc -N ok.test {uploads.port} < data", "allow connect ok.test:*") == expected
    assert box.ok(
        f"nc -d ok.test {downloads.port} | (sleep .3; sha256sum)", "allow connect ok.test:*"
    ).startswith(expected)


def test_what_is_sent_just_before_the_end_is_delivered(user_box, serve):
    received = []
    server = serve(
        lambda connection: (time.sleep(2.2), received.append(len(connection.makefile("rb").read())))
    )
    user_box.python(
        f"import socket; socket.create_connection(('ok.test', {server.port})).sendall(bytes(9 << 20))",
        "allow connect ok.test:*",
    )
    wait_until(lambda: received)
    assert received == [9 << 20]


MANY = """import resource, socket
resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
def connect():
    try: return socket.create_connection(("ok.test", 80))
    except OSError: return None
def works(connection):
    try:
        connection.sendall(b"GET / HTTP/1.1\\r\\nHost: ok.test\\r\\n\\r\\n")
        with connection.makefile("rb") as reply: return b"welcome\\n" in iter(reply.readline, b"")
    except (OSError, AttributeError): return False
connections = [connect() for _ in range(%d)]
print(sum(map(works, connections)), flush=True)
for connection in filter(None, connections): connection.close()
print(any(works(connect()) for _ in range(500)))"""


def test_two_thousand_connections_at_once(user_box, web):
    assert user_box.python(MANY % 2000, "allow connect ok.test") == "2000\nTrue\n"


def test_running_out_of_descriptors_fails_only_new_connections(user_box, web):
    result = user_box.call(
        [
            "prlimit",
            "--nofile=128",
            *user_box.argv([PYTHON, "-c", MANY % 100], "allow connect ok.test"),
        ]
    )
    served, recovered = result.stdout.split()
    assert 20 < int(served) < 100 and recovered == "True" and result.returncode == 0


@pytest.mark.parametrize("source", ["settings", "variables"])
def test_an_upstream_proxy_carries_it_all_and_keeps_its_password(
    user_box, lab, web, certificates, resolver, source
):
    box, url = user_box, "http://staff:proxypass@proxy.test:3128"
    box.env["CURL_CA_BUNDLE"] = str(certificates / "ca.pem")
    if source == "settings":
        box.configure(f'[proxy]\nurl = "{url}"\nexcept = ["api.test"]\n')
    else:
        box.env.update(HTTPS_PROXY=url, http_proxy=url, NO_PROXY="localhost, .api.test")
    rules = ("allow connect ok.test api.test", "allow env *")
    with servers.tinyproxy(lab, web):
        output = box.ok(
            "curl -sS http://ok.test/ https://ok.test/ https://api.test/; curl -s https://no.test/; env",
            *rules,
        )
    assert output.startswith("welcome\n" * 3) and "proxypass" not in output
    log = (web / "proxy.log").read_text()
    assert (
        "GET http://ok.test/" in log
        and "CONNECT ok.test:443" in log
        and "api.test" not in log
        and "no.test" not in log
    )
    assert "upstream proxy does not answer" in box.run("curl -s https://ok.test/", *rules).stderr


def test_the_gateway_is_a_proxy_for_backends_that_need_one(plain, plugins, web, resolver):
    plain.backend = "unconfined"
    plain.configure(f'plugin-folders = ["{plugins}"]\n[backends.unconfined]\nproxy = "yes"\n')
    rule = "allow connect *.ok.test"
    line = "curl -s http://a.ok.test/ http://a.ok.test/ && curl -sk https://a.ok.test/ && curl -sx $ALL_PROXY http://a.ok.test/"
    assert plain.ok(line, rule) == "welcome\n" * 4
    for host in ("notok.test", "a.ok.test.no.test", "ok.test"):
        assert (
            plain.ok(
                f"curl -so /dev/null -w '%{{http_code}}' http://{host}/; curl -sx $ALL_PROXY http://{host}/; echo $?",
                rule,
            )
            == "40397\n"
        )
    assert (
        plain.ok("curl -so /dev/null -w '%{http_code}' -x ${http_proxy#*@} http://a.ok.test/", rule)
        == "407"
    )
    assert set(resolver.asked) == {"a.ok.test"} and len(requests_to(web)) == 4


def test_accept_keeps_its_time_out(user_box):
    code = """import socket, struct
server = socket.create_server(("", 0)); server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, 100000))
try: server.accept()
except BlockingIOError: print("timed out")"""
    assert user_box.python(code, timeout=5) == "timed out\n"


@pytest.mark.parametrize(
    "family, decoy, source, wildcard",
    [
        ("AF_INET6", "::1", "::ffff:127.0.0.1", "::"),
        ("AF_INET", "127.0.0.1", "127.0.0.2", "0.0.0.0"),
    ],
)
def test_a_wildcard_address_does_not_reach_the_hosts_loopback(box, family, decoy, source, wildcard):
    server = servers.Server((source.split(":")[-1], 0))
    code = f"""from socket import *
decoy = socket({family}); decoy.bind(("{decoy}", {server.port})); decoy.listen()
client = socket({family}); client.settimeout(.2); client.bind(("{source}", 0))
client.connect(("{wildcard}", {server.port})); print(client.recv(9))"""
    assert box.run([PYTHON, "-c", code]).returncode == 1 and server.connections == 0
    assert "hello" in box.call([PYTHON, "-c", code]).stdout
    server.close()


def test_the_host_does_not_reach_an_abstract_socket_inside(box):
    code = """import socket
server = socket.socket(socket.AF_UNIX); server.bind("\\0service"); server.listen()
input("ready\\n")
client = socket.socket(socket.AF_UNIX); client.connect("\\0service"); client.send(b"inside")
print(server.accept()[0].recv(9))"""
    for argv, heard in ((box.argv([PYTHON, "-c", code]), "inside"), ([PYTHON, "-c", code], "host")):
        process = box.start(argv)
        process.stdout.readline()
        with socket.socket(socket.AF_UNIX) as client:
            if client.connect_ex("\0service") == 0:
                client.send(b"host")
            assert heard in process.communicate("\n")[0]
