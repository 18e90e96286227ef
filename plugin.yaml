# The one manifest format that Helm 3 and Helm 4 both read. `hooks`, because Helm
# before 3.18 loads no plugin at all once it meets `platformHooks`.
name: reshape
version: 0.2.0
usage: run any chart as the workload you need
description: Run any chart as the workload you need, without forking it.
command: $HELM_PLUGIN_DIR/bin/helm-reshape-plugin
hooks:
  # Helm keeps a plugin whose install hook failed, so the hook removes it.
  install: sh "$HELM_PLUGIN_DIR/plugin.install" || { rm -rf "$HELM_PLUGIN_DIR"; exit 1; }
  update: sh "$HELM_PLUGIN_DIR/plugin.install"
  # Inline, because the plugin's files are gone by now.
  delete: rm -rf "$(dirname "$HELM_PLUGIN_DIR")/reshape-post-renderer"
