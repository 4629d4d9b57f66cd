"""What developers run every day: for each, a shell line and the files that it needs."""

C = {"a.c": '#include <stdio.h>\nint main(void) { puts("c"); }\n'}
JAVA = {"A.java": 'class A { public static void main(String[] a) { System.out.println("j"); } }'}
GO = {
    "go.mod": "module m\ngo 1.19\n",
    "m.go": 'package main\nimport "fmt"\nfunc main() { fmt.Println("go") }\n',
    "m_test.go": 'package main\nimport "testing"\nfunc TestM(t *testing.T) { t.TempDir() }\n',
}
PACKAGE = {"package.json": '{"name": "p", "version": "1.0.0", "scripts": {"hi": "echo hi"}}'}
PYTEST = {"test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'x').write_text('x')\n"}
UDP = """import socket
for family, host in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
    server, client, other = (socket.socket(family, socket.SOCK_DGRAM) for _ in range(3))
    server.bind((host, 0))
    client.sendto(b"ping", server.getsockname())
    server.sendto(*server.recvfrom(9))
    other.connect(server.getsockname())
    other.send(b"connected")
    print(client.recv(9), server.recv(9))
"""
DGRAM = """const dgram = require("dgram"), server = dgram.createSocket("udp4")
server.on("message", text => { console.log(`${text}`); process.exit() })
server.bind(0, () => dgram.createSocket("udp4").send("hi", server.address().port))
"""
POSTGRES = (
    "PATH=$(echo /usr/lib/postgresql/*/bin):$PATH; initdb -NA trust db > log"
    " && pg_ctl -s -D db -l log -o \"-F -k $PWD -h ''\" start"
    " && psql -Ath $PWD -c 'select 6 * 7' postgres && pg_ctl -s -D db stop"
)
SLEEPER = "class S { public static void main(String[] a) throws Exception { System.out.println(); Thread.sleep(60000); } }"
BROWSE = """const {chromium} = require("playwright-core");
(async () => {
    const browser = await chromium.launch({executablePath: "/usr/bin/chromium"})
    const page = await browser.newPage()
    await page.setContent("<button onclick='this.textContent = 42'>go</button>")
    await page.click("button")
    console.log(await page.textContent("button"))
    await browser.close()
})()
"""

LIGHT = {
    "git-status": ("echo x > new && git status -s && git add new && git diff --cached --stat", {}),
    "git-rebase": (
        "git checkout -qb b && touch b && git add b && git commit -qm b && git checkout -q main"
        " && git commit -qm m --allow-empty && git rebase -q main b && git log --format=%s",
        {},
    ),
    "git-stash": ("echo x >> README && git stash -qu && git stash pop -q && git status -s", {}),
    "git-gc": ("git gc -q --prune=now && git fsck && git count-objects", {}),
    "git-worktree": ("git worktree add -q w && ls w && git worktree remove w", {}),
    "git-lfs": (
        "git lfs install --local && git lfs track '*.bin' && echo x > a.bin && git add -A"
        " && git commit -qm l && git lfs ls-files",
        {},
    ),
    "pre-commit": (
        "pre-commit run --all-files",
        {
            ".pre-commit-config.yaml": "repos: [{repo: local, hooks: [{id: a, name: a, entry: 'true', language: system}]}]"
        },
    ),
    "mercurial": (
        "hg init h && cd h && touch a && hg commit -qAm a -u me && hg log -T '{desc}'",
        {},
    ),
    "gcc": ("cc -O2 -flto a.c && ./a.out", C),
    "asan": (
        "/usr/bin/gcc -fsanitize=address,undefined a.c && ASAN_OPTIONS=detect_leaks=0 ./a.out",
        C,
    ),
    "make": ("make -s -j2 -O | sort", {"Makefile": "all: a b\na b:\n\techo $@\n"}),
    "cmake": (
        "cmake -B b -G Ninja > log && cmake --build b > log && b/a",
        {
            **C,
            "CMakeLists.txt": "cmake_minimum_required(VERSION 4.0)\nproject(a C)\nadd_executable(a a.c)\n",
        },
    ),
    "meson": (
        "meson setup b > log && meson test -C b > log && b/a",
        {**C, "meson.build": "project('a', 'c')\ntest('t', executable('a', 'a.c'))\n"},
    ),
    "autoconf": (
        "autoconf && ./configure -q && grep -c 'exit 0' config.log",
        {"configure.ac": "AC_INIT(a, 1)\nAC_PROG_CC\nAC_OUTPUT\n"},
    ),
    "ccache": ("ccache cc -c a.c && ccache cc -c a.c && cc a.o && ./a.out", C),
    "gdb": ("cc -g a.c && gdb -batch -ex 'break main' -ex run -ex bt a.out | grep -c '^#0'", C),
    "cargo": ("cargo new -q --vcs none app && cd app && cargo run -q", {}),
    "go": ("go run . && go test > log", GO),
    "java": ("javac A.java && jar cfe a.jar A A.class && java -jar a.jar", JAVA),
    "node-test": (
        "node --test > log && echo passed",
        {"a.test.js": "require('node:test')('a', () => {})"},
    ),
    "node-udp": ("node udp.js", {"udp.js": DGRAM}),
    "npm": ("npm install -s --offline && npm run -s hi && npm pack -s", PACKAGE),
    "pnpm": ("pnpm install -s --offline && pnpm -s run hi && ls -A", PACKAGE),
    "yarn": ("yarn -s --offline && yarn -s hi", PACKAGE),
    "yarn4": ("yarn4 > log && yarn4 hi", PACKAGE),
    "bun": ("bun run --silent hi && bun a.ts", {**PACKAGE, "a.ts": "console.log(1 as number)"}),
    "typescript": ("tsc a.ts && node a.js", {"a.ts": "console.log(1 as number)"}),
    "eslint": (
        "eslint --cache a.js && echo clean",
        {"a.js": "", "eslint.config.js": "module.exports = [{}]"},
    ),
    "prettier": (
        "prettier -w --log-level warn . && cat a.js",
        {"a.js": "f( 1 )", ".vscode/settings.json": "{}\n"},
    ),
    "esbuild": ("esbuild --minify a.js", {"a.js": "f( 1 )"}),
    "vite": ("vite build -l error && ls dist", {"index.html": "<p>hi"}),
    "vitest": (
        "vitest run --globals > log && echo passed",
        {**PACKAGE, "a.test.js": "test('a', () => {})"},
    ),
    "pytest": ("python3 -m pytest -q | grep -o '1 passed'", PYTEST),
    "pip": ("python3 -m venv --without-pip v && python3 -m pip --python v/bin/python check", {}),
    "uv": ("uv venv -q && uv run -q --offline python -c 'print(1)'", {}),
    "mypy": ("mypy a.py", {"a.py": "x: int = 1\n"}),
    "python-udp": ("python3 udp.py", {"udp.py": UDP}),
    "ruby": ("ruby -rtempfile -e 'Tempfile.create { |f| puts f.size }'", {}),
    "php": ("php -r 'echo fwrite(tmpfile(), \"abc\");'", {}),
    "perl": ("perl -MFile::Temp -e 'print -e File::Temp->new; open(F, \"+>\", undef) or die'", {}),
    "lua": ("lua5.4 -e 'print(io.tmpfile():write(1):seek())'", {}),
    "sqlite": ("sqlite3 a.db 'pragma journal_mode = wal; create table t(a); vacuum; select 1'", {}),
    "postgres": (POSTGRES, {}),
    "redis": (
        "redis-server --port 7391 > log & until redis-cli -p 7391 ping 2> log; do sleep 0.05; done;"
        " redis-cli -p 7391 shutdown; wait",
        {},
    ),
    "tmux": ("tmux -L t new -d -s s && tmux -L t ls -F '#S' && tmux -L t kill-server", {}),
    "vim": ("vim.tiny -es -c 's/hello/bye/' -c wq README && cat README", {}),
    "ipc-tools": (
        "ipcrm -m $(ipcmk -M 99 | tr -dc 0-9) -s $(ipcmk -S 1 | tr -dc 0-9) -q $(ipcmk -Q | tr -dc 0-9) && echo gone",
        {},
    ),
    "archives": (
        "tar czf a.tgz README && zip -q a.zip a.tgz && unzip -qd x a.zip && tar xzvf x/a.tgz -C x",
        {},
    ),
    "rsync": ("rsync -a --exclude .git --exclude copy . copy/ && ls copy", {}),
    "text-tools": (
        "seq 99999 | sort -rS 64k | head -1 | jq . && rg -c hello README && sed -i s/h/j/ README",
        {},
    ),
    "keys": (
        "openssl genpkey -algorithm ed25519 -out k && ssh-keygen -qt ed25519 -N '' -f s && ls",
        {},
    ),
    "ancestors": ("cd .. && ls | grep -x work && ls / > /dev/null && mkdir -p $PWD/work/a/b", {}),
}

HEAVY = {
    "gradle": (
        "GRADLE_USER_HOME=${GRADLE_USER_HOME:-~/.gradle} gradle --offline --no-daemon -q run",
        {
            "build.gradle": "apply plugin: 'application'\nmainClassName = 'A'\n",
            "src/main/java/A.java": JAVA["A.java"],
        },
    ),
    "jvm-attach": (
        "javac S.java; java S > up & until test -s up; do sleep 0.1; done; jcmd $! VM.version | grep -c JDK; s=$?; kill $!; exit $s",
        {"S.java": SLEEPER},
    ),
    "dotnet": (
        "dotnet new console -o app > log && dotnet run --project app --disable-build-servers",
        {},
    ),
    "chromium": (
        "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update"
        " --no-first-run --dump-dom 'data:text/html,<p>hi'",
        {},
    ),
    "playwright": ("node browse.js", {"browse.js": BROWSE}),
}

# These look in /tmp with calls that only a mount can lead elsewhere.
NEED_TMP = ["jvm-attach"]
