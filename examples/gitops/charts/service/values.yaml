replicas: 1
tag: latest
memory: 128Mi
