{name: diff, version: 3.15.0, command: $HELM_PLUGIN_DIR/diff.sh}
