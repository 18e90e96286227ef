# plugin.yaml for the Windows archives. Helm gives `hooks` to sh, and runs
# `platformHooks`, which need Helm 3.18, itself.
name: reshape
version: 0.2.0
usage: run any chart as the workload you need
description: Run any chart as the workload you need, without forking it.
command: $HELM_PLUGIN_DIR/bin/helm-reshape-plugin.exe
platformHooks:
  install: [{command: $HELM_PLUGIN_DIR/bin/helm-reshape-plugin.exe, args: [register]}]
  update: [{command: $HELM_PLUGIN_DIR/bin/helm-reshape-plugin.exe, args: [register]}]
  delete:
    - command: cmd
      args: [/c, if, exist, $HELM_PLUGIN_DIR\..\reshape-post-renderer, rmdir, /s, /q, $HELM_PLUGIN_DIR\..\reshape-post-renderer]
