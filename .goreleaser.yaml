# Run through release/build, which supplies the version.
version: 2
project_name: reshape

before:
  hooks:
    - helm package chart/reshape --destination bin

builds:
  - id: post-renderer
    main: .
    binary: bin/helm-reshape
    targets: &targets [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
  - id: plugin
    main: ./cmd/helm-reshape-plugin
    binary: bin/helm-reshape-plugin
    targets: *targets
    tags: [kustomize_disable_go_plugin_support]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]

archives:
  # Helm 4 finds the archive's folder by cutting its name at the version, and takes no symlink and no second plugin.yaml.
  - name_template: "{{ .ProjectName }}-{{ .Version }}-{{ .Os }}-{{ .Arch }}"
    wrap_in_directory: reshape
    formats: [tgz]
    files:
      - src: '{{ if eq .Os "windows" }}release/windows-{{ end }}plugin.yaml'
        dst: plugin.yaml
      - plugin.install
      - plugin.complete
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/*.md
      - examples/*
      - chart/reshape/**
      - {src: "bin/reshape-{{ .Version }}.tgz", dst: chart, strip_parent: true}

checksum:
  name_template: checksums.txt
  extra_files: &subchart
    - glob: bin/reshape-{{ .Version }}.tgz

snapshot:
  version_template: "{{ .Env.VERSION }}"

changelog: {disable: true}

release:
  extra_files: *subchart
  header: See [the changelog](https://github.com/helm-reshape/helm-reshape/blob/{{ .Tag }}/CHANGELOG.md) for what changed, and for the upgrade steps.
