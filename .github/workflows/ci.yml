# What does not depend on the runner's kernel. It needs no secrets, so it runs in any fork.
# The kernels that the VM job tests are Debian's, under emulation.
name: ci

on: [push, pull_request]

permissions:
  contents: read

env:
  WERROR: 1

jobs:
  check:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      image: debian:12
      # tools/vm makes read-only mounts for its guest.
      options: ${{ matrix.name == 'vm' && '--privileged' || '--init' }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: lint
            packages: clang-format clang-tidy shellcheck libc6-dev-arm64-cross
            run: make lint
          - name: unit
            packages: libclang-rt-14-dev bats jq chromium prometheus
            # Chromium cannot set up its sandbox inside a container.
            run: >-
              echo 'CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox"' >/etc/chromium.d/container &&
              make -j"$(nproc)" all test-programs unit-tests sanitized man &&
              tools/run-tests unit sanitized fuzz &&
              bats tests/system/replay.bats tests/system/report.bats &&
              promtool test rules tests/data/serve/alerts_test.yml
          - name: packages
            packages: dpkg-dev libbz2-dev liblzma-dev
            run: >-
              make -j"$(nproc)" image && build/static/wakelat --version &&
              make -j"$(nproc)" deb && apt-get install -y ./build/deb/*.deb && wakelat --version
          - name: arm64
            packages: gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
            run: make -j"$(nproc)" test-arm64
          - name: vm
            packages: qemu-system-x86 busybox-static cpio lz4 zstd xz-utils kmod bats jq gojq procps
            run: make -j"$(nproc)" all test-programs && tools/test-vm --short
    steps:
      - name: Install packages
        run: >-
          apt-get update && apt-get install -y --no-install-recommends
          git ca-certificates make gcc g++ clang bpftool pkg-config scdoc libbpf-dev libelf-dev
          libdw-dev zlib1g-dev libmicrohttpd-dev
          libiberty-dev libncurses-dev libprotobuf-c-dev protobuf-c-compiler libcmocka-dev ${{ matrix.packages }}
      - uses: actions/checkout@v4
      - name: Check
        run: ${{ matrix.run }}
