name: build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, name: linux-x86_64 }
          - { os: ubuntu-24.04-arm, name: linux-aarch64 }
          - { os: macos-latest, name: macos-aarch64 }
          - { os: windows-latest, name: windows-x86_64, extension: .exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - run: cargo fmt --check && cargo clippy --locked --all-targets -- -D warnings
        if: runner.os == 'Linux'
      - run: cargo test --locked
      - run: cargo build --locked --release
        if: runner.os != 'Linux'
      - name: Build against an older glibc than the runner's, so that the binary starts on more nodes
        if: runner.os == 'Linux'
        run: docker run --rm --user "$(id -u):$(id -g)" --volume "$PWD:/src" --workdir /src rust:1.95-bookworm cargo build --locked --release
      - name: Pack the binary with its manual and completions
        run: |
          mkdir -p klogspan/completions
          cp "target/release/klogspan${{ matrix.extension }}" README.md LICENSE klogspan
          # kubectl finds a plugin by this name. A hard link adds nothing to the archive's size.
          ln "klogspan/klogspan${{ matrix.extension }}" "klogspan/kubectl-klogspan${{ matrix.extension }}"
          target/release/klogspan man klogspan/man
          for shell in bash zsh fish powershell; do
            target/release/klogspan completions "$shell" > "klogspan/completions/klogspan.$shell"
          done
          tar -czf "klogspan-${{ matrix.name }}.tar.gz" klogspan
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: klogspan-*.tar.gz

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum klogspan-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes klogspan-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
