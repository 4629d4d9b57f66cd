# Runs the conformance suite on the systems whose backends cannot be run on Linux.
name: conformance
on: [push, pull_request]
permissions:
  contents: read

jobs:
  macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v4
      - run: brew install llvm meson ninja boost openssl@3
      - run: |
          export CC="$(brew --prefix llvm)/bin/clang" CXX="$(brew --prefix llvm)/bin/clang++"
          export CPPFLAGS="-I$(brew --prefix boost)/include"
          meson setup build && meson compile -C build
      - run: build/cordon verify --conformance --backend seatbelt

  windows:
    runs-on: windows-latest
    defaults:
      run:
        shell: msys2 {0}
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          install: git
          pacboy: gcc:p meson:p ninja:p pkgconf:p boost:p openssl:p
      - run: meson setup build && meson compile -C build
      - run: build/cordon.exe verify --conformance --backend appcontainer
