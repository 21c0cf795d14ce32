clusters:
  - name: in-cluster
    server: https://kubernetes.default.svc
    has-secret: false
    kube-version: 1.34.3
    api-versions: [cert-manager.io/v1/Certificate]
  - name: prod-eu
    server: https://eu.example.com
    project: shop
    labels: {env: prod}
    annotations: {region: eu-west}
