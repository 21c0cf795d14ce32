env: staging
cluster: staging
