apiVersion: v2
name: example
description: A web server that runs as a Deployment, a DaemonSet or a StatefulSet, with no template logic for it
type: application
version: 0.2.0
appVersion: "1.27"
dependencies:
  - {name: reshape, version: 0.2.0, repository: "file://../reshape"}
