# What a release holds, but for the npm packages, which packaging/npm/pack makes from its binaries.
version: 2
project_name: proctree

builds:
  - main: ./cmd/proctree
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

# These names have no version, so that releases/latest/download/NAME finds them.
archives:
  - name_template: "proctree_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - LICENSE
      - { src: packaging/README.md, strip_parent: true }

checksum:
  name_template: checksums.txt

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: &description Run a command, and end everything it starts
    homepage: &homepage https://github.com/goproctree/go-proctree
    maintainer: The go-proctree authors <goproctree@users.noreply.github.com>
    license: MIT
    section: utils
    contents:
      - { src: packaging/README.md, dst: /usr/share/doc/proctree/README.md }
      - { src: LICENSE, dst: /usr/share/doc/proctree/copyright, packager: deb }
      - { src: LICENSE, dst: /usr/share/licenses/proctree/LICENSE, packager: rpm }

homebrew_casks:
  - description: *description
    homepage: *homepage
    skip_upload: auto # for a prerelease
    repository:
      owner: goproctree
      name: homebrew-tap
      token: "{{ .Env.MANIFESTS_TOKEN }}"
    # The binary is not notarised, so macOS would refuse to run it. GoReleaser's hooks use a stanza
    # that Homebrew has deprecated.
    custom_block: |
      postflight_steps do
        on_macos do
          run "/usr/bin/xattr", args: ["-dr", "com.apple.quarantine", "{{ "{{staged_path}}" }}/proctree"]
        end
      end

scoops:
  - description: *description
    homepage: *homepage
    license: MIT
    skip_upload: auto
    directory: bucket
    repository:
      owner: goproctree
      name: scoop-bucket
      token: "{{ .Env.MANIFESTS_TOKEN }}"

release:
  github: { owner: goproctree, name: go-proctree }
  prerelease: auto
  replace_existing_artifacts: true # so that a failed release can be run again
  header: "[Changes](https://github.com/goproctree/go-proctree/blob/{{ .Tag }}/CHANGELOG.md)"

changelog:
  disable: true
