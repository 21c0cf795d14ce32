resources: [volume.yaml]
configMapGenerator:
  - name: settings
    literals: [RETENTION_DAYS=30]
