env: prod
cluster: prod-eu
