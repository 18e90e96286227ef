apiVersion: v2
name: reshape
description: Carries a chart's reshape values to the helm-reshape post-renderer
type: application
version: 0.2.0
